sparse_matmul_test(soak_test
  SOURCES disturbance.cc soak_test.cc
  LIBRARIES test_models)

# A sanitizer has an allocator of its own, and makes system calls when it likes.
if(NOT SPARSE_MATMUL_SANITIZERS AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  sparse_matmul_test(real_time_test
    SOURCES heap_calls.cc real_time_test.cc
    LIBRARIES test_models ${CMAKE_DL_LIBS})
  add_library(printing_plugin MODULE printing_plugin.cc)
  sparse_matmul_set_options(printing_plugin)
  target_link_libraries(printing_plugin PRIVATE sparse_matmul_static)
  add_dependencies(real_time_test printing_plugin)
  target_compile_definitions(real_time_test PRIVATE
    PRINTING_PLUGIN="$<TARGET_FILE:printing_plugin>"
    TESTDATA_DIR="${PROJECT_SOURCE_DIR}/tests/layers/model/testdata")
  # An emulator's own memory and threads would be counted.
  if(NOT CMAKE_CROSSCOMPILING)
    target_sources(real_time_test PRIVATE leak_test.cc)
  endif()
endif()
