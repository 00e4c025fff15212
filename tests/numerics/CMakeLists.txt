sparse_matmul_test(numerics_test SOURCES
  avx512_test.cc
  buffers_test.cc
  fixed_types_test.cc
  float16_types_test.cc
  isa_test.cc
  kernel_table_test.cc
  sampling_test.cc
  tensor_test.cc)

sparse_matmul_test(platform_test SOURCES
  platform/platform_test.cc platform/sleepers_test.cc)

find_package(glog QUIET)
if(glog_FOUND)
  sparse_matmul_test(glog_sink_test
    SOURCES platform/glog_sink_test.cc LIBRARIES glog::glog)
endif()

add_subdirectory(cuda)
if(TARGET sparse_matmul_dense)
  add_subdirectory(dense)
endif()
