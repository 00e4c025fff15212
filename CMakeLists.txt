cmake_minimum_required(VERSION 3.22)
project(sparse_matmul VERSION 0.2.0 LANGUAGES CXX
  DESCRIPTION "Sparse RNN and linear layers for real-time inference on CPUs")

# Elsewhere a plain build is the runtime alone, which needs nothing installed.
set(is_linux_checkout OFF)
if(PROJECT_IS_TOP_LEVEL AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(is_linux_checkout ON)
endif()

option(SPARSE_MATMUL_BUILD_TOOLS
  "Build the sparse-matmul command, and the benchmarks with the tests"
  ${is_linux_checkout})
option(SPARSE_MATMUL_BUILD_DENSE
  "Build sparse_matmul::dense even without the tools, which always do" OFF)
option(SPARSE_MATMUL_BUILD_IMPORT
  "Build sparse_matmul::import even without the tools, which always do" OFF)
option(SPARSE_MATMUL_THREADS "Let streams start threads" ON)
option(SPARSE_MATMUL_CUDA "Build the 2:4 kernels for NVIDIA GPUs" OFF)
option(SPARSE_MATMUL_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})
option(SPARSE_MATMUL_WERROR "Treat warnings as errors" OFF)
set(SPARSE_MATMUL_SANITIZERS "" CACHE STRING "Value for -fsanitize=")

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ${is_linux_checkout})
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
endif()

include(GNUInstallDirs)
include(cmake/CompileOptions.cmake)
include(cmake/Precompile.cmake)
include(cmake/Platform.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)
if(SPARSE_MATMUL_CUDA)
  include(cmake/Cuda.cmake)
endif()

add_subdirectory(numerics)
add_subdirectory(threading)
add_subdirectory(layers)

if(SPARSE_MATMUL_BUILD_DENSE OR SPARSE_MATMUL_BUILD_TOOLS)
  add_subdirectory(numerics/dense)
endif()

if(SPARSE_MATMUL_BUILD_IMPORT OR SPARSE_MATMUL_BUILD_TOOLS)
  add_subdirectory(tools/import)
endif()

include(cmake/CLibrary.cmake)
if(EMSCRIPTEN)
  add_subdirectory(tools/web)
endif()

if(SPARSE_MATMUL_BUILD_TOOLS)
  add_subdirectory(tools)
  # SKBUILD is set when pip builds the Python package.
  if(SKBUILD)
    add_subdirectory(tools/python)
  else()
    add_subdirectory(examples/vocoder)
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  if(SPARSE_MATMUL_BUILD_TOOLS AND NOT SPARSE_MATMUL_SANITIZERS)
    add_subdirectory(tools/benchmarks)
    if(NOT CMAKE_CROSSCOMPILING)
      add_subdirectory(tools/python)
      add_subdirectory(tests/tools/python)
    endif()
  endif()
endif()

if(SPARSE_MATMUL_INSTALL)
  include(cmake/Install.cmake)
  if(is_linux_checkout)
    include(cmake/Packages.cmake)
  endif()
endif()
