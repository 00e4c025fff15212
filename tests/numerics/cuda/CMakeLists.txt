sparse_matmul_test(cuda_test
  SOURCES emulation_test.cc host_test.cc problem.cc product_test.cc
  LIBRARIES emulated_gpu)

if(SPARSE_MATMUL_CUDA)
  set_source_files_properties(host_test.cc PROPERTIES
    COMPILE_DEFINITIONS SPARSE_MATMUL_CUDA)
  add_library(cuda_streams_test OBJECT streams_test.cu)
  sparse_matmul_set_cuda_options(cuda_streams_test HOST_ONLY)
  target_link_libraries(cuda_streams_test PRIVATE test_support)
  target_link_libraries(cuda_test PRIVATE cuda_streams_test)

  sparse_matmul_pytest(cuda.machine_code machine_code_test.py
    "LIBRARY=$<TARGET_FILE:sparse_matmul_static>"
    "HAS_CUTLASS=$<TARGET_EXISTS:sparse_matmul_cutlass>")
endif()
