find_package(Eigen3 REQUIRED NO_MODULE)
find_package(TBB REQUIRED)

add_library(sparse_matmul_compress STATIC
  "${PROJECT_SOURCE_DIR}/numerics/dense/parallel.cc"
  by_magnitude.cc
  by_saliency.cc
  by_snr.cc
  calibration.cc
  choice.cc
  column_scaling.cc
  compress.cc
  cost_model.cc
  damping.cc
  error_feedback.cc
  filter.cc
  fit_rounding.cc
  frontier.cc
  input_profile.cc
  menu.cc
  moments.cc
  multiply.cc
  noise_curve.cc
  progress.cc
  prune.cc
  ranking.cc
  recurrent.cc
  sensitivity.cc
  snr.cc
  spare_fragile.cc
  surgeon.cc
  to_two_four.cc
  two_four_solver.cc
  variations.cc
  varied_trial.cc)
sparse_matmul_set_options(sparse_matmul_compress)
set_target_properties(sparse_matmul_compress PROPERTIES
  POSITION_INDEPENDENT_CODE ON)
target_link_libraries(sparse_matmul_compress
  PUBLIC sparse_matmul_static absl::function_ref absl::strings
  PRIVATE absl::str_format Eigen3::Eigen TBB::tbb)
sparse_matmul_add_dense_kernels(sparse_matmul_compress pruner_ multiply_kernel.cc)
sparse_matmul_precompile(sparse_matmul_compress <Eigen/Cholesky> <Eigen/Core>
  <layers/model/graph/graph.h> <sparse_matmul/model.h>)
# Eigen vectorises for itself.
sparse_matmul_optimisation(option -O2)
target_compile_options(sparse_matmul_compress PRIVATE ${option})
# Eigen would cut its solves to fit the caches of the CPU, and so round them
# differently from one machine to the next.
target_compile_definitions(sparse_matmul_compress PRIVATE EIGEN_NO_CPUID)
