target_sources(sparse_matmul PRIVATE
  block_csr.cc)

add_subdirectory(files)
add_subdirectory(model)
