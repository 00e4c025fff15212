set(kernels
  kernels/avx2/kernels.cc
  kernels/avx512/kernels.cc
  kernels/avx512/vnni_kernels.cc
  kernels/neon/kernels.cc
  kernels/scalar/kernels.cc)
# Each decides for itself which instructions its headers may use.
set_property(SOURCE ${kernels} TARGET_DIRECTORY sparse_matmul
  PROPERTY SKIP_PRECOMPILE_HEADERS ON)
# A fallback, which -O3 makes slower to build and no faster to run.
sparse_matmul_optimisation(option -O2)
set_property(SOURCE kernels/scalar/kernels.cc TARGET_DIRECTORY sparse_matmul
  APPEND PROPERTY COMPILE_OPTIONS ${option})

target_sources(sparse_matmul PRIVATE
  ${kernels}
  c_order.cc
  cpu_features.cc
  fft.cc
  float16_types.cc
  kernels/dispatch.cc
  number_format.cc
  platform/platform.cc
  random.cc
  require.cc
  tensor.cc)
add_subdirectory(cuda)

# Where a vector of floats and one of integers share a stack slot, g++ 12 for ARM
# can move a load ahead of its store.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR MATCHES aarch64)
  set_property(SOURCE kernels/neon/kernels.cc kernels/scalar/kernels.cc
    TARGET_DIRECTORY sparse_matmul
    APPEND PROPERTY COMPILE_OPTIONS -fstack-reuse=none)
endif()
