cmake_minimum_required(VERSION 3.22)
project(sparse_matmul VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Sparse RNN and linear layers for real-time inference on CPUs")

option(SPARSE_MATMUL_BUILD_TOOLS
  "Build the sparse-matmul command, and the benchmarks with the tests"
  ${PROJECT_IS_TOP_LEVEL})
option(SPARSE_MATMUL_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})
option(SPARSE_MATMUL_WERROR "Treat warnings as errors" OFF)
set(SPARSE_MATMUL_SANITIZERS "" CACHE STRING "Value for -fsanitize=")

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
endif()

include(GNUInstallDirs)
include(cmake/CompileOptions.cmake)

find_package(absl REQUIRED)
find_package(glog REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

add_library(sparse_matmul)
add_library(sparse_matmul::sparse_matmul ALIAS sparse_matmul)
sparse_matmul_set_options(sparse_matmul)
# Releases keep source compatibility, but the templates fix no binary interface.
set_target_properties(sparse_matmul PROPERTIES POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(sparse_matmul PUBLIC cxx_std_17)
target_include_directories(sparse_matmul PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(sparse_matmul
  PUBLIC absl::base absl::span absl::status absl::statusor Threads::Threads
  PRIVATE absl::strings absl::str_format glog::glog ZLIB::ZLIB)

add_subdirectory(numerics)
add_subdirectory(threading)
add_subdirectory(layers)

if(SPARSE_MATMUL_BUILD_TOOLS)
  add_subdirectory(tools)
  add_subdirectory(examples/vocoder)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  if(SPARSE_MATMUL_BUILD_TOOLS AND NOT SPARSE_MATMUL_SANITIZERS)
    add_subdirectory(tools/benchmarks)
  endif()
endif()

if(SPARSE_MATMUL_INSTALL)
  include(cmake/Install.cmake)
endif()
