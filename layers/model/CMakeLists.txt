find_package(FlatBuffers REQUIRED)
if(CMAKE_CROSSCOMPILING)
  find_program(FLATC flatc REQUIRED)  # The package's own is for the target.
else()
  set(FLATC flatbuffers::flatc)
endif()

set(generated_dir "${CMAKE_CURRENT_BINARY_DIR}/generated")
add_custom_command(OUTPUT "${generated_dir}/model_generated.h"
  COMMAND ${FLATC} --cpp --scoped-enums -o "${generated_dir}"
    "${CMAKE_CURRENT_SOURCE_DIR}/file/model.fbs"
  DEPENDS file/model.fbs
  VERBATIM)

# Headers only, and only at build time: the installed package has no FlatBuffers.
add_library(sparse_matmul_schema INTERFACE "${generated_dir}/model_generated.h")
get_target_property(flatbuffers_dirs flatbuffers::flatbuffers
  INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(sparse_matmul_schema SYSTEM INTERFACE
  "${generated_dir}" ${flatbuffers_dirs})
target_link_libraries(sparse_matmul PRIVATE
  "$<BUILD_INTERFACE:sparse_matmul_schema>")

target_sources(sparse_matmul PRIVATE
  c_api.cc
  check_operation.cc
  graph/encode.cc
  run/executor.cc
  graph/fixed16.cc
  gather_task.cc
  graph/graph.cc
  graph/graph_builder.cc
  file/graph_codec.cc
  graph/int8.cc
  plan/handoffs.cc
  model.cc
  model_builder.cc
  model_draft.cc
  file/model_file.cc
  plan/offload.cc
  plan/packed_cell.cc
  plan/packed_linear.cc
  plan/packed_model.cc
  plan/phases.cc
  plan/plan.cc
  precision/check_types.cc
  precision/cost.cc
  precision/feedback.cc
  precision/hazards.cc
  precision/propose_types.cc
  precision/test_signals.cc
  precision/trial.cc
  precision/weight_spread.cc
  run/product_tasks.cc
  run/profile.cc
  run/runner.cc
  plan/schedule.cc
  plan/sharing.cc
  plan/stage_tasks.cc
  plan/stages.cc
  stream.cc
  graph/structure.cc
  run/trace.cc
  plan/value_store.cc)
