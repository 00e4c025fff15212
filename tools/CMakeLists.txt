find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PNG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(audio_libraries REQUIRED IMPORTED_TARGET sndfile>=1.1 soxr)

# Everything but main(), for the command, tests and bindings to link.
add_library(sparse_matmul_tools STATIC
  audio/audio_ends.cc
  audio/audio_file.cc
  audio/recording.cc
  audio/resampler.cc
  cli/bench.cc
  cli/c_array.cc
  cli/chrome_trace.cc
  cli/command_line.cc
  cli/comparison.cc
  cli/conversion_report.cc
  cli/convert.cc
  cli/html/layers_section.cc
  cli/html/mask.cc
  cli/html/masks_section.cc
  cli/html/page.cc
  cli/html/picture.cc
  cli/html/row_split.cc
  cli/html/survey.cc
  cli/html/text.cc
  cli/html/workers_section.cc
  cli/inspect.cc
  cli/model_trace.cc
  cli/named_values.cc
  cli/onnx_flags.cc
  cli/range_meter.cc
  cli/report.cc
  cli/run.cc
  cli/run_audio.cc
  cli/sequence_files.cc
  cli/step_timer.cc
  cli/stream_timing.cc
  cli/watcher.cc
  files/output_name.cc
  files/write_file.cc)
sparse_matmul_set_options(sparse_matmul_tools)
set_target_properties(sparse_matmul_tools PROPERTIES
  POSITION_INDEPENDENT_CODE ON)
target_link_libraries(sparse_matmul_tools
  PUBLIC sparse_matmul_compress sparse_matmul_readers sparse_matmul_static
    absl::function_ref absl::strings sparse_matmul_json
    PkgConfig::audio_libraries
  PRIVATE absl::algorithm_container absl::str_format CLI11::CLI11 PNG::PNG)
# A tool's time goes to the library and the pruner, and not to this code.
sparse_matmul_optimisation(option -O1)
target_compile_options(sparse_matmul_tools PRIVATE ${option})
sparse_matmul_optimisation(option -Og)
set_property(SOURCE cli/command_line.cc PROPERTY COMPILE_OPTIONS ${option})
sparse_matmul_precompile(sparse_matmul_tools <filesystem> <nlohmann/json.hpp>
  <layers/model/graph/graph.h> <sparse_matmul/model.h>)
set_source_files_properties(cli/command_line.cc PROPERTIES
  COMPILE_DEFINITIONS SPARSE_MATMUL_VERSION="${PROJECT_VERSION}")

add_subdirectory(compress)

add_executable(sparse_matmul_cli cli/main.cc)
sparse_matmul_set_options(sparse_matmul_cli)
set_target_properties(sparse_matmul_cli PROPERTIES OUTPUT_NAME sparse-matmul)
target_link_libraries(sparse_matmul_cli PRIVATE sparse_matmul_tools)

if(SPARSE_MATMUL_INSTALL)
  # With BUILD_SHARED_LIBS, the command finds the library under any prefix.
  file(RELATIVE_PATH bin_to_lib
    "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  set_target_properties(sparse_matmul_cli PROPERTIES
    INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  install(TARGETS sparse_matmul_cli)
endif()
