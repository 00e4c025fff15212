cmake_minimum_required(VERSION 3.22)
project(denoise LANGUAGES CXX)

find_package(sparse_matmul 0.1 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(audio REQUIRED IMPORTED_TARGET sndfile)

add_executable(denoise dtln.cc main.cc ../common/wav.cc)
target_link_libraries(denoise PRIVATE
  sparse_matmul::sparse_matmul absl::strings PkgConfig::audio)
