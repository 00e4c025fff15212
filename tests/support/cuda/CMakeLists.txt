add_library(emulated_gpu STATIC
  emulated_gpu.cc
  emulated_ptx.cc
  global_memory.cc
  grid.cc
  shared_memory.cc
  sparse_mma.cc)
sparse_matmul_set_options(emulated_gpu)
target_compile_options(emulated_gpu PRIVATE -O2)
target_link_libraries(emulated_gpu
  PUBLIC sparse_matmul_static absl::function_ref PRIVATE absl::str_format)
if(NOT SPARSE_MATMUL_CUDA)
  target_link_libraries(emulated_gpu PRIVATE sparse_matmul_cuda_host)
endif()
