target_sources(sparse_matmul PRIVATE
  block_csr.cc
  gates.cc
  linear_engine.cc
  linear_share.cc
  load.cc
  packed_rows.cc
  partition.cc
  tiling.cc)

add_subdirectory(files)
add_subdirectory(model)
