sparse_matmul_test(files_test
  SOURCES inflated_size_test.cc raw_layer_test.cc read_file_test.cc
  LIBRARIES ZLIB::ZLIB)
