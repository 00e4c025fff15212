find_package(TBB REQUIRED)

sparse_matmul_test(dense_test
  SOURCES arguments_test.cc oracle.cc parallel_test.cc products_test.cc
  LIBRARIES sparse_matmul_dense_static absl::function_ref TBB::tbb)

# A sanitizer adds symbols of its own, and does not run under QEMU.
if(TARGET sparse_matmul_dense_avx2 AND NOT SPARSE_MATMUL_SANITIZERS)
  sparse_matmul_pytest(dense.isolation isolation_test.py
    "NM=${CMAKE_NM}" "DENSE_TEST=$<TARGET_FILE:dense_test>"
    "CXX_FLAGS=${CMAKE_CXX_FLAGS}"
    "OBJECT_baseline=$<TARGET_OBJECTS:sparse_matmul_dense_baseline>"
    "OBJECT_avx2=$<TARGET_OBJECTS:sparse_matmul_dense_avx2>"
    "OBJECT_avx512=$<TARGET_OBJECTS:sparse_matmul_dense_avx512>")
endif()
