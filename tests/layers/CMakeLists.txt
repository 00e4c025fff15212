sparse_matmul_test(layers_test
  SOURCES
    block_shapes_test.cc
    debug_log_test.cc
    gru_gates_test.cc
    known_faults_test.cc
    linear_edge_cases_test.cc
    linear_properties_test.cc
    sliced_chain_test.cc
    sparse_linear_layer_test.cc
    thread_count_test.cc
    tiling_test.cc)
if(ZLIB_FOUND)
  target_sources(layers_test PRIVATE loaders_test.cc trained_layers_test.cc)
  target_link_libraries(layers_test PRIVATE ZLIB::ZLIB)
endif()

sparse_matmul_test(packed_rows_test SOURCES packed_rows_test.cc)

sparse_matmul_test(layer_allocation_test
  SOURCES allocation_test.cc
  LIBRARIES allocation_counter)

add_subdirectory(files)
add_subdirectory(model)
add_subdirectory(nm)
