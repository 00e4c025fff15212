sparse_matmul_test(tools_test
  SOURCES
    cli/device_test.cc
    cli/step_timer_test.cc
    compress/frontier_test.cc
    compress/prune_test.cc
    files/write_file_test.cc
    import/npy_test.cc
    import/onnx/look_ahead_test.cc
  LIBRARIES emulated_gpu sparse_matmul_tools test_models)
set_property(SOURCE import/onnx/look_ahead_test.cc PROPERTY COMPILE_DEFINITIONS
  ONNX_TESTDATA="${CMAKE_CURRENT_SOURCE_DIR}/import/onnx/testdata")

# These drive the real command, with NumPy writing its inputs and judging its
# outputs.
foreach(topic bench calibrate calibrate_trained checkpoint_files
    checkpoint_layers command_line convert diagonal emit_c html html_browser
    inspect lyra min_snr named_arrays npy onnx_files onnx_flags onnx_operators
    onnx_trained outcome run suggest trained_checkpoints two_four watch)
  sparse_matmul_pytest(cli.${topic} cli/${topic}_test.py)
endforeach()
set_tests_properties(cli.calibrate_trained PROPERTIES LABELS slow)
# A sanitizer cannot start under a cap on memory.
if(NOT SPARSE_MATMUL_SANITIZERS)
  sparse_matmul_pytest(cli.limits cli/limits_test.py)
endif()
sparse_matmul_pytest(import.frameworks import/frameworks/frameworks_test.py)
