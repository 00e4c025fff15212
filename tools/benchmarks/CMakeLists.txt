find_package(benchmark REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)

# A library, so that it comes after each program's own files: the linker keeps
# the first copy of an inline function, and Eigen's copies may need AVX2.
add_library(benchmark_trials STATIC
  baselines.cc
  pinned_workers.cc
  products.cc
  read_bytes.cc
  eigen_products.cc)
sparse_matmul_set_options(benchmark_trials)
target_link_libraries(benchmark_trials
  PUBLIC sparse_matmul_static absl::strings absl::str_format
  PRIVATE Eigen3::Eigen)

# Eigen chooses its instructions at compile time. It gets those of our kernels.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set_source_files_properties(eigen_products.cc PROPERTIES
    COMPILE_OPTIONS "-mavx2;-mfma;-ffp-contract=fast")
endif()

add_executable(layer_benchmark layer_benchmark.cc subjects.cc)
sparse_matmul_set_options(layer_benchmark)
target_link_libraries(layer_benchmark PRIVATE benchmark_trials
  benchmark::benchmark)
set_source_files_properties(subjects.cc PROPERTIES COMPILE_DEFINITIONS
  SPARSE_MATMUL_SHARED_DIR="${SPARSE_MATMUL_SHARED_DIR}")

add_executable(model_benchmark model_benchmark.cc)
sparse_matmul_set_options(model_benchmark)
target_link_libraries(model_benchmark PRIVATE benchmark_trials
  benchmark::benchmark)

add_executable(compare_benchmark
  compare_benchmark.cc contestant.cc peer_trial.cc streams.cc)
sparse_matmul_set_options(compare_benchmark)
target_link_libraries(compare_benchmark PRIVATE benchmark_trials vocoder_models
  ${CMAKE_DL_LIBS})

add_executable(print_benchmark print_benchmark.cc)
sparse_matmul_set_options(print_benchmark)
target_link_libraries(print_benchmark PRIVATE benchmark_trials)

add_executable(layer_trace layer_trace.cc)
sparse_matmul_set_options(layer_trace)
target_link_libraries(layer_trace PRIVATE sparse_matmul_tools benchmark_trials)

if(SPARSE_MATMUL_CUDA)
  add_subdirectory(cuda)
endif()

# One step of every kind of benchmark, on the smallest layers.
add_test(NAME benchmarks.smoke COMMAND sh -ec [[
  "$1" --benchmark_min_time=0 '--benchmark_filter=^barrier|256x256|coarseproj'
  "$2" --benchmark_min_time=0 "$4"
  "$3" 0 "$4"]] smoke
  $<TARGET_FILE:layer_benchmark> $<TARGET_FILE:model_benchmark>
  $<TARGET_FILE:print_benchmark>
  "${PROJECT_SOURCE_DIR}/tests/layers/model/testdata/format_1.smm")
set_tests_properties(benchmarks.smoke PROPERTIES
  FAIL_REGULAR_EXPRESSION "ERROR OCCURRED;Failed to match")

set(tests "${PROJECT_SOURCE_DIR}/tests/tools/benchmarks")
add_library(fake_peer MODULE "${tests}/fake_peer.cc")
sparse_matmul_set_options(fake_peer)
target_include_directories(fake_peer PRIVATE "${PROJECT_SOURCE_DIR}")
sparse_matmul_pytest(benchmarks.report "${tests}/report_test.py"
  "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}"
  "SPARSE_MATMUL_FAKE_PEER=$<TARGET_FILE:fake_peer>")
