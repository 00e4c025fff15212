target_sources(sparse_matmul PRIVATE
  block_csr.cc
  fill_tiles.cc
  gates.cc
  linear_engine.cc
  linear_share.cc
  load.cc
  packed_rows.cc
  partition.cc
  saturation.cc
  tiling.cc
  two_four.cc
  windows.cc)

add_subdirectory(files)
add_subdirectory(model)
add_subdirectory(nm)
