# The importers. Three static libraries are installed:
#
#   sparse_matmul_import        sparse_matmul/import.h, with every reader below
#   sparse_matmul_import_amps   the same without ONNX and TFLite
#   sparse_matmul_import_front  what both need: the front end, and amplifiers
#
# sparse_matmul_readers adds arrays, matrices, checkpoints, PyTorch and Keras,
# for the tools alone.

# An import spends its time in the few files that loop over every element.
sparse_matmul_optimisation(option -O2)
# g++ crashes on a precompiled header that was made at another level.
set_source_files_properties(
  amps/field.cc
  arrays/stored_array.cc
  front/emitter.cc
  front/passes/fold_constants.cc
  front/tensor.cc
  json_size.cc
  PROPERTIES COMPILE_OPTIONS "${option}" SKIP_PRECOMPILE_HEADERS ON)

# sparse_matmul_importer(NAME TYPE PATTERN...)
function(sparse_matmul_importer name type)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} ${type} ${sources})
  sparse_matmul_set_library_options(${name})
  sparse_matmul_optimisation(option -O1)
  target_compile_options(${name} PRIVATE ${option})
  target_link_libraries(${name}
    PUBLIC sparse_matmul::static absl::function_ref absl::int128 absl::strings
    PRIVATE absl::algorithm_container absl::str_format
      "$<BUILD_INTERFACE:sparse_matmul_json>")
  if(NOT name STREQUAL sparse_matmul_import_front)
    target_link_libraries(${name} PUBLIC sparse_matmul_import_front)
    target_precompile_headers(${name} REUSE_FROM sparse_matmul_import_front)
  endif()
endfunction()

sparse_matmul_importer(sparse_matmul_import_front STATIC
  amps/*.cc front/*.cc json_size.cc)
sparse_matmul_precompile(sparse_matmul_import_front <bitset> <filesystem>
  <numerics/platform/errors.h> <tools/import/front/context.h>)

sparse_matmul_importer(sparse_matmul_import_api OBJECT
  library/c_import.cc library/import_model.cc)
sparse_matmul_importer(sparse_matmul_import STATIC
  library/with_graphs.cc onnx/*.cc tflite/*.cc)
sparse_matmul_schema(sparse_matmul_tflite_schema tflite/generated)
target_link_libraries(sparse_matmul_import PRIVATE
  "$<BUILD_INTERFACE:sparse_matmul_tflite_schema>")
sparse_matmul_importer(sparse_matmul_import_amps STATIC
  library/without_graphs.cc)

foreach(name import import_amps)
  set(library sparse_matmul_${name})
  target_sources(${library} PRIVATE $<TARGET_OBJECTS:sparse_matmul_import_api>)
  add_library(sparse_matmul::${name} ALIAS ${library})
  # A plug-in exports none of it, so that another release in the same host
  # cannot be mistaken for this one.
  target_link_options(${library} INTERFACE
    "$<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,lib${library}.a:libsparse_matmul_import_front.a:libsparse_matmul.a>")
endforeach()

foreach(name import import_amps import_front)
  set_target_properties(sparse_matmul_${name} PROPERTIES EXPORT_NAME ${name})
  if(sparse_matmul_installs_cxx)
    install(TARGETS sparse_matmul_${name} EXPORT sparse_matmul_targets)
  endif()
endforeach()

if(SPARSE_MATMUL_BUILD_TOOLS)
  # Debian's CMake package for libzip fails unless its programs are installed.
  find_path(LIBZIP_INCLUDE_DIR zip.h REQUIRED)
  find_library(LIBZIP_LIBRARY zip REQUIRED)
  # CMake's module for HDF5 needs a C compiler.
  find_path(HDF5_INCLUDE_DIR hdf5.h PATH_SUFFIXES hdf5/serial REQUIRED)
  find_library(HDF5_LIBRARY NAMES hdf5_serial hdf5 REQUIRED)
  sparse_matmul_importer(sparse_matmul_readers STATIC arrays/*.cc
    checkpoint/*.cc file_format.cc import.cc initial_state.cc keras/*.cc
    lyra_layer.cc matrices/*.cc pytorch/*.cc)
  target_link_libraries(sparse_matmul_readers
    PUBLIC sparse_matmul_import PRIVATE "${LIBZIP_LIBRARY}" "${HDF5_LIBRARY}")
  target_include_directories(sparse_matmul_readers SYSTEM
    PRIVATE "${LIBZIP_INCLUDE_DIR}" "${HDF5_INCLUDE_DIR}")
endif()
