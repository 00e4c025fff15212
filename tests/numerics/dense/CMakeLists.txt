find_package(TBB REQUIRED)

sparse_matmul_test(dense_test
  SOURCES arguments_test.cc oracle.cc parallel_test.cc products_test.cc
  LIBRARIES sparse_matmul_dense_static absl::function_ref TBB::tbb)

# A sanitizer adds symbols of its own, and does not run under QEMU.
if(TARGET sparse_matmul_dense_avx2 AND NOT SPARSE_MATMUL_SANITIZERS)
  set(objects "")
  foreach(isa baseline avx2 avx512)
    list(APPEND objects
      "OBJECT_${isa}=$<TARGET_OBJECTS:sparse_matmul_dense_${isa}>")
    if(SPARSE_MATMUL_BUILD_TOOLS)
      list(APPEND objects
        "OBJECT_pruner_${isa}=$<TARGET_OBJECTS:sparse_matmul_compress_${isa}>")
    endif()
  endforeach()
  sparse_matmul_pytest(dense.isolation isolation_test.py
    "NM=${CMAKE_NM}" "DENSE_TEST=$<TARGET_FILE:dense_test>"
    "CXX_FLAGS=${CMAKE_CXX_FLAGS}" "OLDEST_CPU=${SPARSE_MATMUL_OLDEST_CPU}"
    ${objects})
endif()
