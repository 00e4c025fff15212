include("${PROJECT_SOURCE_DIR}/cmake/OnnxSchema.cmake")
# Debian's CMake package for libzip fails unless its programs are installed too.
find_path(LIBZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(LIBZIP_LIBRARY zip REQUIRED)

# The front end and every reader.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(sparse_matmul_import STATIC ${sources})
sparse_matmul_set_options(sparse_matmul_import)
set_target_properties(sparse_matmul_import PROPERTIES
  POSITION_INDEPENDENT_CODE ON)
# Of ONNX only the schema: its checker would refuse opsets newer than itself.
target_link_libraries(sparse_matmul_import
  PUBLIC sparse_matmul_static absl::function_ref absl::int128 absl::strings
  PRIVATE absl::algorithm_container absl::str_format
    nlohmann_json::nlohmann_json ${onnx_schema} "${LIBZIP_LIBRARY}")
target_include_directories(sparse_matmul_import SYSTEM
  PRIVATE "${LIBZIP_INCLUDE_DIR}")
sparse_matmul_precompile(sparse_matmul_import <bitset> <filesystem>
  <numerics/platform/errors.h> <tools/import/front/context.h>)

# An import spends its time in the few files that loop over every element.
sparse_matmul_optimisation(option -O1)
target_compile_options(sparse_matmul_import PRIVATE ${option})
sparse_matmul_optimisation(option -O2)
# g++ crashes on a precompiled header that was made at another level.
set_source_files_properties(
  arrays/stored_array.cc
  front/emitter.cc
  front/passes/fold_constants.cc
  front/tensor.cc
  PROPERTIES COMPILE_OPTIONS "${option}" SKIP_PRECOMPILE_HEADERS ON)
