find_package(benchmark REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)

add_executable(layer_benchmark
  baselines.cc
  layer_benchmark.cc
  pinned_workers.cc
  products.cc
  read_bytes.cc
  subjects.cc
  # Last, because the linker keeps the first copy of an inline function, and
  # this file's copies may need AVX2.
  eigen_products.cc)
sparse_matmul_set_options(layer_benchmark)
target_link_libraries(layer_benchmark PRIVATE sparse_matmul_static absl::strings
  absl::str_format benchmark::benchmark Eigen3::Eigen)
set_source_files_properties(subjects.cc PROPERTIES COMPILE_DEFINITIONS
  SPARSE_MATMUL_SHARED_DIR="${SPARSE_MATMUL_SHARED_DIR}")

# Eigen chooses its instructions at compile time. It gets those of our kernels.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set_source_files_properties(eigen_products.cc PROPERTIES
    COMPILE_OPTIONS "-mavx2;-mfma;-ffp-contract=fast")
endif()

add_executable(model_benchmark model_benchmark.cc pinned_workers.cc)
sparse_matmul_set_options(model_benchmark)
target_link_libraries(model_benchmark PRIVATE sparse_matmul_static absl::strings
  benchmark::benchmark)

# One step of every kind of benchmark, on the smallest layers.
add_test(NAME benchmarks.smoke COMMAND sh -ec [[
  "$1" --benchmark_min_time=0 '--benchmark_filter=^barrier|256x256|coarseproj'
  "$2" --benchmark_min_time=0 "$3"]] smoke
  $<TARGET_FILE:layer_benchmark> $<TARGET_FILE:model_benchmark>
  "${PROJECT_SOURCE_DIR}/tests/layers/model/testdata/format_1.smm")
set_tests_properties(benchmarks.smoke PROPERTIES
  FAIL_REGULAR_EXPRESSION "ERROR OCCURRED;Failed to match")
