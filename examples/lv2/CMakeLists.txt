cmake_minimum_required(VERSION 3.22)
project(amp_lv2 LANGUAGES CXX)

find_package(sparse_matmul 0.1 REQUIRED COMPONENTS import)
find_package(PkgConfig REQUIRED)
pkg_check_modules(lv2 REQUIRED IMPORTED_TARGET lv2)

# To take only amplifier files, and be smaller, link sparse_matmul::import_amps.
add_library(amp MODULE amp.cc player.cc plugin.cc)
target_link_libraries(amp PRIVATE sparse_matmul::import PkgConfig::lv2)
target_link_options(amp PRIVATE LINKER:--gc-sections
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(amp PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY amp.lv2)
configure_file(manifest.ttl amp.lv2/manifest.ttl COPYONLY)
configure_file(amp.ttl amp.lv2/amp.ttl COPYONLY)
