add_library(nm_arrays OBJECT arrays.cc)
add_library(nm_device_tests OBJECT devices_test.cc)
foreach(library nm_arrays nm_device_tests)
  sparse_matmul_set_test_options(${library})
  target_link_libraries(${library} PRIVATE test_support)
endforeach()

sparse_matmul_test(nm_test
  SOURCES checks_test.cc cpu_test.cc
  LIBRARIES nm_arrays nm_device_tests)

sparse_matmul_test(nm_allocation_test
  SOURCES allocation_test.cc
  LIBRARIES allocation_counter nm_arrays)

# That is the binary which goes to a machine with a GPU.
target_sources(cuda_test PRIVATE gpu_test.cc)
target_link_libraries(cuda_test PRIVATE nm_arrays nm_device_tests)
