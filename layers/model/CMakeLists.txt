find_package(FlatBuffers REQUIRED)
if(CMAKE_CROSSCOMPILING)
  find_program(FLATC flatc REQUIRED)  # The package's own is for the target.
else()
  set(FLATC flatbuffers::flatc)
endif()

set(generated_dir "${CMAKE_CURRENT_BINARY_DIR}/generated")
add_custom_command(OUTPUT "${generated_dir}/model_generated.h"
  COMMAND ${FLATC} --cpp --scoped-enums -o "${generated_dir}"
    "${CMAKE_CURRENT_SOURCE_DIR}/file/model.fbs"
  DEPENDS file/model.fbs
  VERBATIM)

# Headers only, and only at build time: the installed package has no FlatBuffers.
add_library(sparse_matmul_schema INTERFACE "${generated_dir}/model_generated.h")
get_target_property(flatbuffers_dirs flatbuffers::flatbuffers
  INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(sparse_matmul_schema SYSTEM INTERFACE
  "${generated_dir}" ${flatbuffers_dirs})
target_link_libraries(sparse_matmul PRIVATE
  "$<BUILD_INTERFACE:sparse_matmul_schema>")

sparse_matmul_precompile(sparse_matmul <flatbuffers/flatbuffers.h>)

file(GLOB_RECURSE model_sources CONFIGURE_DEPENDS *.cc)
target_sources(sparse_matmul PRIVATE ${model_sources})
