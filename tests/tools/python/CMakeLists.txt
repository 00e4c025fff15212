if(NOT TARGET sparse_matmul_python)
  skipped_test(python "the package was not built. Run tools/install_packages.sh \
and tools/python/install_nanobind.sh")
  return()
endif()

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
  *_test.py)
foreach(script IN LISTS scripts)
  string(REGEX REPLACE "_test\\.py$" "" topic "${script}")
  sparse_matmul_pytest(python.${topic} "${script}"
    "PYTHONPATH=${PROJECT_BINARY_DIR}/python")
endforeach()

# Where install_ml_dtypes.sh puts it.
set(cache "$ENV{XDG_CACHE_HOME}")
if(NOT cache)
  set(cache "$ENV{HOME}/.cache")
endif()
set_property(TEST python.nm APPEND PROPERTY ENVIRONMENT_MODIFICATION
  "PYTHONPATH=path_list_append:${cache}/sparse_matmul/ml_dtypes")

# What pytest returns for a file that skips as a whole.
set_property(TEST python.torch_calibrate python.torch_distill
  python.torch_distill_network python.torch_export python.torch_pruner
  python.torch_refusal PROPERTY SKIP_RETURN_CODE 5)
