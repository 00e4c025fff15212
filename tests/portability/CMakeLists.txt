if(SPARSE_MATMUL_SANITIZERS)
  return()  # The other tests take the same paths.
endif()

sparse_matmul_test(portability_test
  SOURCES layers_test.cc models_test.cc recording.cc
  LIBRARIES test_models)
set_property(SOURCE recording.cc PROPERTY COMPILE_DEFINITIONS
  RECORDINGS_DIR="${PROJECT_BINARY_DIR}/recordings")
if(SPARSE_MATMUL_BUILD_TOOLS)
  target_link_libraries(portability_test PRIVATE sparse_matmul_tools)
  set_property(SOURCE models_test.cc PROPERTY COMPILE_DEFINITIONS HAS_IMPORTERS)
endif()
