# The ES module. Its WebAssembly needs none of Emscripten's JavaScript, so it also
# runs in an AudioWorklet.

set(functions
  free malloc smm_status_message
  smm_model_load_from_memory smm_model_destroy
  smm_model_input_size smm_model_output_size smm_model_state_size
  smm_model_latency smm_model_sample_rate
  smm_model_input smm_model_output smm_model_metadata
  smm_stream_create smm_stream_destroy smm_stream_step smm_stream_run
  smm_stream_reset smm_stream_save_state smm_stream_restore_state
  smm_adapter_create smm_adapter_destroy smm_adapter_process
  smm_adapter_last_step smm_adapter_latency smm_adapter_reset)
list(JOIN functions ",_" functions)

file(CONFIGURE OUTPUT empty.cc CONTENT "")
add_executable(sparse_matmul_web "${CMAKE_CURRENT_BINARY_DIR}/empty.cc")
set_target_properties(sparse_matmul_web PROPERTIES
  OUTPUT_NAME sparse_matmul SUFFIX .wasm)
# Cord stays out, as it does of a sealed library. Its functions are left as
# imports, which nothing calls.
sparse_matmul_abseil_parts(abseil others cord absl::statusor absl::str_format)
list(TRANSFORM abseil REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
add_dependencies(sparse_matmul_web sparse_matmul ${abseil})
target_link_libraries(sparse_matmul_web PRIVATE $<TARGET_FILE:sparse_matmul>
  ${archives} ${sparse_matmul_system_libraries})
target_link_options(sparse_matmul_web PRIVATE -Oz --no-entry -sSTANDALONE_WASM
  "-sEXPORTED_FUNCTIONS=_${functions}" -sALLOW_MEMORY_GROWTH -sFILESYSTEM=0
  -sTOTAL_STACK=524288 -sINITIAL_MEMORY=2097152 -sMALLOC=emmalloc
  -sERROR_ON_UNDEFINED_SYMBOLS=0 -sWARN_ON_UNDEFINED_SYMBOLS=0)

# A bundler copies a worklet's script without following its imports, so that
# script is joined with them.
set(worklet "")
foreach(part instance streams processor)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS package/${part}.mjs)
  file(READ package/${part}.mjs text)
  string(REGEX REPLACE "\nimport [^\n]*" "" text "${text}")
  string(APPEND worklet "${text}\n")
endforeach()
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/processor.mjs" "${worklet}")

if(SPARSE_MATMUL_INSTALL)
  configure_file(package/package.json.in package.json @ONLY)
  install(TARGETS sparse_matmul_web DESTINATION .)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/package.json"
    "${CMAKE_CURRENT_BINARY_DIR}/processor.mjs" DESTINATION .)
  install(DIRECTORY package/ DESTINATION . REGEX "[.]in$|processor" EXCLUDE)
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/examples/web/" DESTINATION example)
endif()
