target_sources(sparse_matmul PRIVATE platform.cc)
