# Optimises for size the code that checks, decodes and plans a model, which
# keeps the library small. A file with any code that a step runs must not be
# listed.

if(NOT SPARSE_MATMUL_SANITIZERS)
  set_property(SOURCE
    layers/files/raw_layer.cc
    layers/files/read_file.cc
    layers/load.cc
    layers/model/check_operation.cc
    layers/model/graph.cc
    layers/model/graph_builder.cc
    layers/model/graph_codec.cc
    layers/model/handoffs.cc
    layers/model/model.cc
    layers/model/model_builder.cc
    layers/model/model_draft.cc
    layers/model/model_file.cc
    layers/model/packed_model.cc
    layers/model/phases.cc
    layers/model/plan.cc
    layers/model/sharing.cc
    layers/model/stages.cc
    layers/model/value_store.cc
    layers/partition.cc
    APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
  # These visit every weight, and are where loading spends its time.
  set_property(SOURCE
    layers/block_csr.cc
    layers/model/structure.cc
    layers/tiling.cc
    APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
endif()
