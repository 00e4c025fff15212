find_package(FlatBuffers REQUIRED)
if(CMAKE_CROSSCOMPILING)
  find_program(FLATC flatc REQUIRED)  # The package's own is for the target.
else()
  set(FLATC flatbuffers::flatc)
endif()

set(generated_dir "${CMAKE_CURRENT_BINARY_DIR}/generated")
add_custom_command(OUTPUT "${generated_dir}/model_generated.h"
  COMMAND ${FLATC} --cpp --scoped-enums -o "${generated_dir}"
    "${CMAKE_CURRENT_SOURCE_DIR}/model.fbs"
  DEPENDS model.fbs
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
  encode.cc
  executor.cc
  fixed16.cc
  gather_task.cc
  graph.cc
  graph_builder.cc
  graph_codec.cc
  int8.cc
  handoffs.cc
  model.cc
  model_builder.cc
  model_draft.cc
  model_file.cc
  offload.cc
  packed_cell.cc
  packed_linear.cc
  packed_model.cc
  phases.cc
  plan.cc
  precision/check_types.cc
  precision/cost.cc
  precision/feedback.cc
  precision/hazards.cc
  precision/propose_types.cc
  precision/test_signals.cc
  precision/trial.cc
  precision/weight_spread.cc
  product_tasks.cc
  profile.cc
  runner.cc
  schedule.cc
  sharing.cc
  stage_tasks.cc
  stages.cc
  stream.cc
  structure.cc
  trace.cc
  value_store.cc)
