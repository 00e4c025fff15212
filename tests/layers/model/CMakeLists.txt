sparse_matmul_test(model_file_test
  SOURCES graph/graph_test.cc file/checksum_test.cc file/model_file_test.cc
  LIBRARIES sparse_matmul_schema)
target_compile_definitions(model_file_test PRIVATE
  TESTDATA_DIR="${CMAKE_CURRENT_SOURCE_DIR}/testdata")

sparse_matmul_test(c_api_test
  SOURCES c_api_test.cc
  LIBRARIES allocation_counter)

add_library(test_models STATIC graph_oracle.cc numpy_answers.cc test_models.cc)
set_property(SOURCE numpy_answers.cc PROPERTY COMPILE_DEFINITIONS
  TESTDATA_DIR="${CMAKE_CURRENT_SOURCE_DIR}/testdata")
sparse_matmul_set_test_options(test_models)
target_link_libraries(test_models PUBLIC test_support)

sparse_matmul_test(runtime_test
  SOURCES
    graph/boxes_test.cc
    ops/dft_test.cc
    ops/functions_test.cc
    ops/kept_operations_test.cc
    ops/layer_operations_test.cc
    passes/passes_test.cc
    plan/dense_panels_test.cc
    plan/fused_cell_test.cc
    plan/plan_test.cc
    plan/rounded_inputs_test.cc
    plan/schedule_test.cc
    plan/small_cell_test.cc
    plan/two_four_test.cc
    run/rings_test.cc
    run/stack_test.cc
    run/trace_test.cc
    stream_batch_test.cc
    stream_test.cc
  LIBRARIES test_models)
target_compile_definitions(runtime_test PRIVATE
  TESTDATA_DIR="${CMAKE_CURRENT_SOURCE_DIR}/testdata")
sparse_matmul_test(model_builder_test
  SOURCES model_builder_test.cc ops/sampling_operations_test.cc graph/structure_test.cc
    graph/grid_test.cc
  LIBRARIES test_models)
sparse_matmul_test(audio_test
  SOURCES audio/audio_layers_test.cc block_adapter_test.cc
  LIBRARIES test_models allocation_counter)

sparse_matmul_test(offload_test
  SOURCES plan/offload_test.cc
  LIBRARIES emulated_gpu test_models)

sparse_matmul_test(pooled_stream_test
  SOURCES pooled_stream_test.cc
  LIBRARIES test_models allocation_counter)

sparse_matmul_test(lifetime_test
  SOURCES fork_test.cc moved_from_test.cc
  LIBRARIES test_models allocation_counter)

# These measure their errors with the converter's code.
if(SPARSE_MATMUL_BUILD_TOOLS)
  sparse_matmul_test(encode_test
    SOURCES graph/encode_test.cc graph/fixed16_test.cc graph/int8_test.cc
    LIBRARIES sparse_matmul_tools)
endif()

add_subdirectory(pinned)
add_subdirectory(precision)
