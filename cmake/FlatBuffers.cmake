find_package(FlatBuffers REQUIRED)
if(CMAKE_CROSSCOMPILING)
  find_program(FLATC flatc REQUIRED)  # The package's own is for the target.
else()
  set(FLATC flatbuffers::flatc)
endif()

# sparse_matmul_flatbuffers(NAME SCHEMA) makes a library of one generated header.
# It is only for the build: the installed package has no FlatBuffers.
function(sparse_matmul_flatbuffers name schema)
  get_filename_component(stem "${schema}" NAME_WE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/generated")
  add_custom_command(OUTPUT "${folder}/${stem}_generated.h"
    COMMAND ${FLATC} --cpp --scoped-enums -o "${folder}"
      "${CMAKE_CURRENT_SOURCE_DIR}/${schema}"
    DEPENDS "${schema}"
    VERBATIM)
  add_library(${name} INTERFACE "${folder}/${stem}_generated.h")
  get_target_property(headers flatbuffers::flatbuffers
    INTERFACE_INCLUDE_DIRECTORIES)
  target_include_directories(${name} SYSTEM INTERFACE "${folder}" ${headers})
endfunction()
