# An app outside this project. It builds the library from LIBRARY_SOURCE_DIR or
# LIBRARY_GIT_URL if one is set, and otherwise finds the installed package.

cmake_minimum_required(VERSION 3.22)
project(app LANGUAGES CXX)

if(LIBRARY_SOURCE_DIR)
  add_subdirectory("${LIBRARY_SOURCE_DIR}"
    "${LIBRARY_SOURCE_DIR}/../sparse_matmul-build")
elseif(LIBRARY_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(sparse_matmul
    GIT_REPOSITORY "${LIBRARY_GIT_URL}" GIT_TAG "${LIBRARY_GIT_TAG}")
  FetchContent_MakeAvailable(sparse_matmul)
else()
  find_package(sparse_matmul 0.1 REQUIRED)
endif()
if(TARGET test_support OR TARGET sparse_matmul_cli OR CMAKE_BUILD_TYPE)
  message(FATAL_ERROR "The library imposed its tests, tools or build type")
endif()

add_executable(app main.cc)
target_link_libraries(app PRIVATE sparse_matmul::sparse_matmul)

# Flags that the library was not built with.
target_compile_options(app PRIVATE -O2 -ffast-math -fno-exceptions -fno-rtti)
include(CheckCXXSourceRuns)
check_cxx_source_runs(
  "int main() { return __builtin_cpu_supports(\"avx2\") ? 0 : 1; }" CPU_HAS_AVX2)
if(CPU_HAS_AVX2)
  target_compile_options(app PRIVATE -mavx2)
endif()
