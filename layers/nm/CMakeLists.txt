target_sources(sparse_matmul PRIVATE
  checks.cc
  cpu_product.cc
  engine.cc
  gpu_product.cc
  nm_matrix.cc
  nm_pack.cc
  nm_spmm.cc
  strided.cc)
