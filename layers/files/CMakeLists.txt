target_sources(sparse_matmul PRIVATE
  raw_layer.cc
  read_file.cc)
