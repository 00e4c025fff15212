sparse_matmul_test(model_file_test
  SOURCES graph_test.cc model_file_test.cc
  LIBRARIES sparse_matmul_schema ZLIB::ZLIB)
target_compile_definitions(model_file_test PRIVATE
  TESTDATA_DIR="${CMAKE_CURRENT_SOURCE_DIR}/testdata")

sparse_matmul_test(c_api_test
  SOURCES c_api_test.cc
  LIBRARIES allocation_counter)
