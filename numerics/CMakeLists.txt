target_sources(sparse_matmul PRIVATE
  float16_types.cc
  number_format.cc
  require.cc)
