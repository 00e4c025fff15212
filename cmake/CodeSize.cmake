# Flags for single files, which keep a Release build of the library small.

function(sparse_matmul_shrink flag)
  if(NOT SPARSE_MATMUL_SANITIZERS)
    set_property(SOURCE ${ARGN} APPEND PROPERTY
      COMPILE_OPTIONS "$<$<CONFIG:Release>:${flag}>")
  endif()
endfunction()

# These check, decode and plan a model. Of their code, a step runs only wrappers.
sparse_matmul_shrink(-Os
  layers/files/inflated_size.cc
  layers/files/raw_layer.cc
  layers/files/read_file.cc
  layers/load.cc
  layers/model/c_api.cc
  layers/model/check_operation.cc
  layers/model/graph/graph.cc
  layers/model/graph/graph_builder.cc
  layers/model/file/graph_codec.cc
  layers/model/plan/handoffs.cc
  layers/model/model.cc
  layers/model/model_builder.cc
  layers/model/model_draft.cc
  layers/model/file/model_file.cc
  layers/model/plan/offload.cc
  layers/model/plan/packed_model.cc
  layers/model/plan/phases.cc
  layers/model/plan/plan.cc
  layers/model/run/profile.cc
  layers/model/plan/schedule.cc
  layers/model/plan/sharing.cc
  layers/model/plan/stage_tasks.cc
  layers/model/plan/stages.cc
  layers/model/graph/structure.cc
  layers/model/run/trace.cc
  layers/model/plan/value_store.cc
  layers/nm/checks.cc
  layers/nm/cpu_product.cc
  layers/nm/engine.cc
  layers/nm/gpu_product.cc
  layers/nm/nm_matrix.cc
  layers/nm/nm_pack.cc
  layers/nm/nm_spmm.cc
  layers/partition.cc
  layers/saturation.cc
  layers/tiling.cc
  numerics/c_order.cc
  numerics/cuda/cuda_nm_matrix.cc
  numerics/cuda/gpu.cc
  numerics/cuda/host_product.cc
  numerics/kernels/dispatch.cc
  numerics/tensor.cc
  threading/debug_log.cc
  threading/format_line.cc
  threading/sharded_array.cc
  threading/shards.cc
  threading/worker_pool.cc)

# These pack weights or call kernels, and gain only size from -O3.
sparse_matmul_shrink(-O2
  layers/block_csr.cc
  layers/fill_tiles.cc
  layers/linear_engine.cc
  layers/linear_share.cc
  layers/model/graph/encode.cc
  layers/model/run/executor.cc
  layers/model/graph/fixed16.cc
  layers/model/graph/int8.cc
  layers/model/plan/packed_cell.cc
  layers/model/plan/packed_linear.cc
  layers/model/stream.cc
  layers/nm/strided.cc
  layers/packed_rows.cc
  layers/two_four.cc
  threading/debug_rings.cc
  threading/record_line.cc
  threading/recorder.cc
  threading/worker_team.cc)

# At -O2, g++ would leave its loop over a layer's outputs scalar.
sparse_matmul_shrink(-ftree-vectorize layers/linear_share.cc)

# A fallback. -O3 would make it half as large again, and -Os several times slower.
sparse_matmul_shrink(-O2 numerics/kernels/scalar/kernels.cc)

# Kernels never throw, and their unwind tables would be a twentieth of the
# library. With -g, a debugger still finds their callers.
get_target_property(kernel_sources sparse_matmul SOURCES)
list(FILTER kernel_sources INCLUDE REGEX "numerics/kernels/[^/]+/[^/]+$")
foreach(flag -fno-exceptions -fno-asynchronous-unwind-tables -fno-unwind-tables)
  sparse_matmul_shrink(${flag} ${kernel_sources})
endforeach()
