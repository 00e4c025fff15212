target_sources(sparse_matmul PRIVATE
  cuda_nm_matrix.cc
  gpu.cc
  host_product.cc
  no_cuda.cc)
