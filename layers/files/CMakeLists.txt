target_sources(sparse_matmul PRIVATE
  inflated_size.cc
  raw_layer.cc
  read_file.cc)
