# Every build can compile the fuzzers, so that clang-tidy knows their flags.
add_library(fuzz_harness STATIC EXCLUDE_FROM_ALL harness.cc)
sparse_matmul_set_options(fuzz_harness)
target_link_libraries(fuzz_harness PUBLIC sparse_matmul_static absl::strings)
add_library(fuzz_importers STATIC EXCLUDE_FROM_ALL
  convert_and_step.cc mutate_json.cc)
sparse_matmul_set_options(fuzz_importers)
target_link_libraries(fuzz_importers PUBLIC fuzz_harness sparse_matmul_tools)

# Compiles them all, which needs no libFuzzer.
add_custom_target(fuzzer_objects)
add_dependencies(fuzzer_objects fuzz_importers)

# sparse_matmul_fuzzer(NAME [SOURCES file...] [LIBRARIES target...])
function(sparse_matmul_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  set(target ${name}_fuzzer)
  add_library(${target}_objects OBJECT EXCLUDE_FROM_ALL
    ${target}.cc ${arg_SOURCES})
  sparse_matmul_set_options(${target}_objects)
  target_link_libraries(${target}_objects PUBLIC fuzz_harness ${arg_LIBRARIES})
  add_dependencies(fuzzer_objects ${target}_objects)
  if(SPARSE_MATMUL_FUZZ)
    add_executable(${target})
    target_link_libraries(${target} PRIVATE ${target}_objects)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
    sparse_matmul_pytest(fuzz.${name} "fuzz_test.py::test_fuzzer[${name}]"
      "SPARSE_MATMUL_FUZZER=$<TARGET_FILE:${target}>")
  endif()
endfunction()

sparse_matmul_fuzzer(amp LIBRARIES fuzz_importers)
sparse_matmul_fuzzer(array LIBRARIES fuzz_importers ZLIB::ZLIB)
sparse_matmul_fuzzer(checkpoint LIBRARIES fuzz_importers)
target_include_directories(checkpoint_fuzzer_objects SYSTEM
  PRIVATE "${LIBZIP_INCLUDE_DIR}")
sparse_matmul_fuzzer(keras LIBRARIES fuzz_importers)
sparse_matmul_fuzzer(model LIBRARIES test_models ZLIB::ZLIB)
sparse_matmul_fuzzer(tflite LIBRARIES fuzz_importers)

# Its mutator needs protozero, which a build that does not fuzz may lack.
sparse_matmul_find_header(PROTOZERO protozero/pbf_reader.hpp)
if(SEES_PROTOZERO OR SPARSE_MATMUL_FUZZ)
  sparse_matmul_fuzzer(onnx LIBRARIES fuzz_importers)
  target_include_directories(onnx_fuzzer_objects SYSTEM
    PRIVATE "${PROTOZERO_INCLUDE_DIR}")
endif()
