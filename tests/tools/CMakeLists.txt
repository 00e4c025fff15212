sparse_matmul_test(tools_test
  SOURCES
    cli/step_timer_test.cc
    compress/encode_test.cc
    compress/fixed16_test.cc
    compress/prune_test.cc
    files/write_file_test.cc
    import/npy_test.cc
  LIBRARIES sparse_matmul_tools)

# These drive the real command, with NumPy writing its inputs and judging its
# outputs.
set(environment
  PYTHONDONTWRITEBYTECODE=1
  OPENBLAS_NUM_THREADS=1
  "SPARSE_MATMUL_CLI=$<TARGET_FILE:sparse_matmul_cli>"
  "SPARSE_MATMUL_SHARED_DIR=${SPARSE_MATMUL_SHARED_DIR}")
foreach(topic bench checkpoint_files checkpoint_layers command_line convert
    inspect lyra named_arrays npy onnx_flags run suggest trained_checkpoints)
  add_test(NAME cli.${topic}
    COMMAND ${SPARSE_MATMUL_PYTEST} -q -rs -p no:cacheprovider ${topic}_test.py
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/cli")
  set_tests_properties(cli.${topic} PROPERTIES ENVIRONMENT "${environment}")
endforeach()
