set(kernels
  kernels/avx2/kernels.cc
  kernels/avx512/kernels.cc
  kernels/avx512/vnni_kernels.cc
  kernels/neon/kernels.cc
  kernels/scalar/kernels.cc
  kernels/simd128/kernels.cc
  kernels/armv7/kernels.cc)
# Each decides for itself which instructions its headers may use.
set_property(SOURCE ${kernels} TARGET_DIRECTORY sparse_matmul
  PROPERTY SKIP_PRECOMPILE_HEADERS ON)
# A fallback, which -O3 makes slower to build and no faster to run.
sparse_matmul_optimisation(option -O2)
set_property(SOURCE kernels/scalar/kernels.cc TARGET_DIRECTORY sparse_matmul
  APPEND PROPERTY COMPILE_OPTIONS ${option})

list(TRANSFORM sparse_matmul_platform PREPEND platform/ OUTPUT_VARIABLE platform)
target_sources(sparse_matmul PRIVATE
  ${kernels}
  ${platform}
  c_order.cc
  cpu_features.cc
  fft.cc
  float16_types.cc
  kernels/dispatch.cc
  number_format.cc
  platform/logging.cc
  platform/threads.cc
  random.cc
  tensor.cc)
add_subdirectory(cuda)

# Where a vector of floats and one of integers share a stack slot, g++ 12 for ARM
# can move a load ahead of its store.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm)")
  set_property(SOURCE ${kernels} TARGET_DIRECTORY sparse_matmul
    APPEND PROPERTY COMPILE_OPTIONS -fstack-reuse=none)
endif()

# Distributions for 32-bit ARM do not assume NEON, so only its kernels may.
if(CMAKE_SIZEOF_VOID_P EQUAL 4 AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm)")
  set_property(SOURCE kernels/armv7/kernels.cc TARGET_DIRECTORY sparse_matmul
    APPEND PROPERTY COMPILE_OPTIONS -march=armv7-a -mfpu=neon)
endif()

if(EMSCRIPTEN)
  set_property(SOURCE kernels/dispatch.cc kernels/simd128/kernels.cc
    TARGET_DIRECTORY sparse_matmul APPEND PROPERTY COMPILE_OPTIONS -msimd128)
  set_property(SOURCE kernels/dispatch.cc TARGET_DIRECTORY sparse_matmul
    PROPERTY SKIP_PRECOMPILE_HEADERS ON)
  # A page downloads it, so all else is made small. Emscripten would then inline
  # nothing at all.
  sparse_matmul_optimisation(option -Oz)
  target_compile_options(sparse_matmul PRIVATE ${option} -finline-functions)
  set_property(SOURCE kernels/simd128/kernels.cc TARGET_DIRECTORY sparse_matmul
    APPEND PROPERTY COMPILE_OPTIONS -O2)
endif()
