if(ZLIB_FOUND)
  sparse_matmul_test(files_test
    SOURCES raw_layer_test.cc read_file_test.cc
    LIBRARIES ZLIB::ZLIB)
else()
  sparse_matmul_test(files_test SOURCES no_gzip_test.cc)
endif()
