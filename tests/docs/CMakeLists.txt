# The samples and links of the READMEs, CHANGELOG.md and docs/.

if(NOT SPARSE_MATMUL_BUILD_TOOLS OR SPARSE_MATMUL_SANITIZERS
    OR CMAKE_CROSSCOMPILING)
  skipped_test(docs "it needs the tools, built for this machine without sanitizers")
  return()
endif()

# The Python package is defined after this folder.
set(environment
  "CXX=${CMAKE_CXX_COMPILER}"
  "HAS_PYTHON_PACKAGE=$<TARGET_EXISTS:sparse_matmul_python>"
  "PYTHONPATH=${PROJECT_BINARY_DIR}/python")
sparse_matmul_pytest(docs.links links_test.py)
sparse_matmul_pytest(docs.recipes recipes_test.py)
sparse_matmul_pytest(docs.samples samples_test.py ${environment})
sparse_matmul_pytest(python.torch_docs frameworks_test.py ${environment})
# What pytest returns for a file that skips as a whole.
set_property(TEST python.torch_docs PROPERTY SKIP_RETURN_CODE 5)
