sparse_matmul_test(pinned_bits_test SOURCES pinned_bits_test.cc)
target_compile_definitions(pinned_bits_test PRIVATE
  TESTDATA_DIR="${CMAKE_CURRENT_SOURCE_DIR}/testdata")
