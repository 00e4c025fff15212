# The flags of this project's own targets. None of them reaches an app.

if(SPARSE_MATMUL_SANITIZERS)
  add_compile_options(-fsanitize=${SPARSE_MATMUL_SANITIZERS}
    -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SPARSE_MATMUL_SANITIZERS})
  add_compile_definitions(SPARSE_MATMUL_COMPACT_KERNELS)
endif()

# Whatever a parent project or a distribution asks for, the C libraries are made
# of machine code, and a lack of memory is caught.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
if(NOT MSVC AND NOT EMSCRIPTEN AND (NOT PROJECT_IS_TOP_LEVEL
    OR "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}" MATCHES -flto))
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fno-lto;-fexceptions>")
endif()

option(SPARSE_MATMUL_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
if(SPARSE_MATMUL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link
    "-fsanitize-coverage-ignorelist=${PROJECT_SOURCE_DIR}/tests/fuzz/unguided.txt")
endif()

# Takes them as GCC spells them.
function(sparse_matmul_compile_options target)
  if(MSVC)
    list(TRANSFORM ARGN PREPEND /clang:)
  endif()
  target_compile_options(${target} PRIVATE ${ARGN})
endfunction()

function(sparse_matmul_set_options target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 17 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF)
  if(WIN32)
    target_compile_definitions(${target} PRIVATE
      _CRT_SECURE_NO_WARNINGS _USE_MATH_DEFINES)
  endif()
  if(MSVC)
    target_compile_options(${target} PRIVATE /W4 /utf-8)
  else()
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow
      # A parent project that names no build type still gets fast kernels.
      $<$<CONFIG:>:-O3>)
  endif()
  target_compile_options(${target} PRIVATE $<$<BOOL:${SPARSE_MATMUL_WERROR}>:-Werror>)
  if(SPARSE_MATMUL_SANITIZERS AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # With their checks in the way, it takes an empty std::optional for a mistake.
    target_compile_options(${target} PRIVATE -Wno-maybe-uninitialized)
  endif()
  # Results are bit-identical across ISAs only if the compiler neither fuses nor
  # reorders float arithmetic, whatever flags a parent project sets.
  sparse_matmul_compile_options(${target} -fno-fast-math -ffp-contract=off)
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # It does not align the stack for vectors of 32 bytes or more.
    target_compile_options(${target} PRIVATE -Wa,-muse-unaligned-vector-move)
  endif()
endfunction()

# Sets `result` to an option that lowers a Release build's -O3 to `level`.
function(sparse_matmul_optimisation result level)
  if(SPARSE_MATMUL_SANITIZERS OR MSVC)
    set(${result} "" PARENT_SCOPE)
  else()
    set(${result} "$<$<CONFIG:Release>:${level}>" PARENT_SCOPE)
  endif()
endfunction()
