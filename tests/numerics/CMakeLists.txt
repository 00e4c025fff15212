sparse_matmul_test(numerics_test SOURCES
  buffers_test.cc
  fixed_types_test.cc
  float16_types_test.cc
  isa_test.cc
  sampling_test.cc)
