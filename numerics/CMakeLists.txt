target_sources(sparse_matmul PRIVATE
  cpu_features.cc
  float16_types.cc
  kernels/avx2/kernels.cc
  kernels/avx512/kernels.cc
  kernels/avx512/vnni_kernels.cc
  kernels/dispatch.cc
  kernels/neon/kernels.cc
  kernels/scalar/kernels.cc
  number_format.cc
  random.cc
  require.cc)
