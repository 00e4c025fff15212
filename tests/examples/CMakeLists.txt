# The vocoder's parts. package/examples drives the whole program.
if(TARGET vocoder)
  sparse_matmul_test(vocoder_test
    SOURCES vocoder_test.cc
    LIBRARIES vocoder test_models)
  sparse_matmul_test(vocoder_allocation_test
    SOURCES vocoder_allocation_test.cc
    LIBRARIES vocoder allocation_counter)
endif()

sparse_matmul_find_header(LV2 lv2/core/lv2.h)
if(SEES_LV2 AND TARGET sparse_matmul_import)
  set(folder "${PROJECT_SOURCE_DIR}/examples/lv2")
  sparse_matmul_test(lv2_test
    SOURCES lv2_test.cc "${folder}/amp.cc" "${folder}/player.cc" "${folder}/plugin.cc"
    LIBRARIES sparse_matmul_import_amps allocation_counter)
  target_include_directories(lv2_test SYSTEM PRIVATE "${LV2_INCLUDE_DIR}")
endif()
