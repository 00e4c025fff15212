# The vocoder's parts. package/examples drives the whole program.
if(TARGET vocoder)
  sparse_matmul_test(vocoder_test
    SOURCES vocoder_test.cc
    LIBRARIES vocoder test_models)
  sparse_matmul_test(vocoder_allocation_test
    SOURCES vocoder_allocation_test.cc
    LIBRARIES vocoder allocation_counter)
endif()
