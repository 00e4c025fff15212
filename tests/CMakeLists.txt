sparse_matmul_find(GTest GTest::gmock
  google/googletest/archive/refs/tags/release-1.12.1.tar.gz
  81964fe578e9bd7c94dfdb09c8e4d6e6759e19967e397dbea48d1c10e45d0df2)
if(GTest_sources)
  set(INSTALL_GTEST OFF)
  sparse_matmul_add_sources(GTest EXCLUDE_FROM_ALL)
endif()
include(GoogleTest)

set(SPARSE_MATMUL_SHARED_DIR "${PROJECT_SOURCE_DIR}/../shared" CACHE PATH
  "Trained models and reference tests. Tests that need them skip without them.")

add_library(test_support STATIC
  support/emulated_avx512.cc
  support/formats.cc
  support/generators.cc
  support/guarded_array.cc
  support/isas.cc
  support/oracle.cc
  support/product_check.cc
  support/shared_data.cc
  support/system.cc
  support/tensors.cc
  support/threads.cc)
sparse_matmul_set_options(test_support)
# Tests spend longer compiling than running.
target_compile_options(test_support PRIVATE -O1)
sparse_matmul_precompile(test_support <gmock/gmock.h> <gtest/gtest.h> <thread>)
set_property(SOURCE support/emulated_avx512.cc PROPERTY SKIP_PRECOMPILE_HEADERS ON)
set_property(SOURCE support/shared_data.cc PROPERTY COMPILE_DEFINITIONS
  SPARSE_MATMUL_SHARED_DIR="${SPARSE_MATMUL_SHARED_DIR}")
target_link_libraries(test_support PUBLIC
  sparse_matmul_static absl::strings absl::str_format GTest::gmock)

# SIMDe lets the AVX-512 kernels run on AVX2. Releases before 0.8 lack this
# header. Guard pages check their bounds, so sanitizers are spared the time.
find_path(SPARSE_MATMUL_SIMDE_DIR simde/x86/avx512/dpwssd.h
  HINTS ENV SIMDE_ROOT PATH_SUFFIXES include DOC "The folder that holds simde/")
if(SPARSE_MATMUL_SIMDE_DIR AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64"
    AND NOT SPARSE_MATMUL_SANITIZERS AND NOT CMAKE_CROSSCOMPILING)
  target_include_directories(test_support SYSTEM PRIVATE
    "${SPARSE_MATMUL_SIMDE_DIR}")
  set_property(SOURCE support/emulated_avx512.cc support/isas.cc
    PROPERTY COMPILE_DEFINITIONS SPARSE_MATMUL_HAS_SIMDE)
  # 64-byte vectors are passed in memory there, and some loops in SIMDe stay
  # scalar, both of which the compiler points out.
  set_property(SOURCE support/emulated_avx512.cc
    PROPERTY COMPILE_OPTIONS -Wno-psabi
      $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
endif()

# sparse_matmul_find_header(NAME HEADER) sets NAME_INCLUDE_DIR, and SEES_NAME if
# the compiler can use it. One with a sysroot of its own cannot use the system's.
include(CheckIncludeFileCXX)
function(sparse_matmul_find_header name header)
  find_path(${name}_INCLUDE_DIR ${header})
  if(${name}_INCLUDE_DIR)
    set(CMAKE_REQUIRED_INCLUDES "${${name}_INCLUDE_DIR}")
    check_include_file_cxx(${header} SEES_${name})
  endif()
endfunction()

add_subdirectory(support/cuda)

add_library(allocation_counter OBJECT support/allocation_counter.cc)
sparse_matmul_set_options(allocation_counter)
target_include_directories(allocation_counter PRIVATE "${PROJECT_SOURCE_DIR}")

# The flags of a test, or of a library that links test_support.
function(sparse_matmul_set_test_options target)
  sparse_matmul_set_options(${target})
  target_compile_options(${target} PRIVATE -O1)
  target_precompile_headers(${target} REUSE_FROM test_support)
endfunction()

# sparse_matmul_test(NAME SOURCES file... [LIBRARIES target...])
function(sparse_matmul_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  sparse_matmul_set_test_options(${name})
  target_link_libraries(${name} PRIVATE
    test_support GTest::gmock_main ${arg_LIBRARIES})
  if(EMSCRIPTEN)
    target_link_options(${name} PRIVATE -O1 -sNODERAWFS -sEXIT_RUNTIME
      -sALLOW_MEMORY_GROWTH "--pre-js=${PROJECT_SOURCE_DIR}/tests/support/environment.js")
  endif()
  # An emulator takes long to start.
  if(CMAKE_CROSSCOMPILING)
    add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
    set_tests_properties(${name} PROPERTIES LABELS ${name})
  else()
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
      NO_PRETTY_VALUES PROPERTIES LABELS ${name})
  endif()
endfunction()

set(SPARSE_MATMUL_PYTEST pytest-3 CACHE STRING "A pytest that can import NumPy")
set(SPARSE_MATMUL_OLDEST_CPU qemu64 CACHE STRING
  "QEMU's name for the oldest x86-64 CPU that the compiler's runtime starts on")

# sparse_matmul_pytest(NAME SCRIPT [VARIABLE=VALUE...]) runs a script, which may
# call the sparse-matmul command through tools/cli/driver.py.
function(sparse_matmul_pytest name script)
  add_test(NAME ${name}
    COMMAND ${SPARSE_MATMUL_PYTEST} -q -rs -p no:cacheprovider ${script}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_property(TEST ${name} PROPERTY ENVIRONMENT
    PYTHONDONTWRITEBYTECODE=1
    OPENBLAS_NUM_THREADS=1
    "SPARSE_MATMUL_SHARED_DIR=${SPARSE_MATMUL_SHARED_DIR}"
    ${ARGN})
  if(SPARSE_MATMUL_BUILD_TOOLS)
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
      "SPARSE_MATMUL_CLI=$<TARGET_FILE:sparse_matmul_cli>")
  endif()
  set_property(TEST ${name} PROPERTY ENVIRONMENT_MODIFICATION
    "PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/tests/tools/cli")
endfunction()

add_subdirectory(numerics)
add_subdirectory(threading)
add_subdirectory(layers)
add_subdirectory(examples)
add_subdirectory(promises)
add_subdirectory(portability)
add_subdirectory(package)
add_subdirectory(docs)
if(SPARSE_MATMUL_BUILD_TOOLS)
  add_subdirectory(tools)
  add_subdirectory(fuzz)
endif()
