sparse_matmul_test(tools_test
  SOURCES
    cli/device_test.cc
    cli/step_timer_test.cc
    compress/frontier_test.cc
    compress/prune_test.cc
    files/write_file_test.cc
    import/arrays/npy_test.cc
    import/front/convert_source_test.cc
    import/front/passes/check_float64_states_test.cc
    import/front/passes/check_nan_constants_test.cc
    import/front/passes/drop_idle_clamps_test.cc
    import/front/passes/drop_unused_rows_test.cc
    import/front/passes/drop_unused_test.cc
    import/front/passes/fold_constants_test.cc
    import/front/passes/fold_scales_test.cc
    import/front/passes/fuse_cells_test.cc
    import/front/passes/keep_states_finite_test.cc
    import/front/passes/merge_gathers_test.cc
    import/front/passes/merge_products_test.cc
    import/front/passes/merge_repeats_test.cc
    import/front/passes/merge_scans_test.cc
    import/front/passes/pair_states_test.cc
    import/library_test.cc
    import/onnx/import_onnx_test.cc
    import/onnx/messages_test.cc
  LIBRARIES emulated_gpu sparse_matmul_tools test_models)
set_property(SOURCE import/library_test.cc PROPERTY COMPILE_DEFINITIONS
  TESTS_DIR="${PROJECT_SOURCE_DIR}/tests")

# These drive the real command, with NumPy writing its inputs and judging its
# outputs.
file(GLOB scripts CONFIGURE_DEPENDS cli/*_test.py)
# A sanitizer cannot start under a cap on memory, and would take many minutes
# over the published models.
if(SPARSE_MATMUL_SANITIZERS)
  list(FILTER scripts EXCLUDE REGEX "/(cases|limits)_test\\.py$")
endif()
foreach(script IN LISTS scripts)
  string(REGEX REPLACE ".*/(.*)_test\\.py$" "\\1" topic "${script}")
  sparse_matmul_pytest(cli.${topic} cli/${topic}_test.py)
endforeach()
set_tests_properties(cli.calibrate_trained PROPERTIES LABELS slow)
# These would take ten minutes beside the fuzzers. The preset asan has them.
if(SPARSE_MATMUL_FUZZ)
  set_tests_properties(cli.calibrate cli.command_line cli.convert cli.diagonal
    cli.dtype cli.html cli.lyra cli.min_snr cli.onnx_flags cli.onnx_layers
    cli.onnx_trained cli.trained_checkpoints cli.two_four PROPERTIES LABELS slow)
endif()
sparse_matmul_pytest(import.formats import/formats/formats_test.py)
sparse_matmul_pytest(import.frameworks import/frameworks/frameworks_test.py)
