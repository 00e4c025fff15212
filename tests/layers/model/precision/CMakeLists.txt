sparse_matmul_test(precision_test
  SOURCES check_types_test.cc column_scales_test.cc halves_test.cc
    isa_traits_test.cc propose_types_test.cc
  LIBRARIES test_models)
target_compile_definitions(precision_test PRIVATE
  TESTDATA_DIR="${CMAKE_CURRENT_SOURCE_DIR}/../testdata")
