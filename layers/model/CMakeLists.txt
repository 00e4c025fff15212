sparse_matmul_schema(sparse_matmul_schema file/generated)
target_link_libraries(sparse_matmul PRIVATE
  "$<BUILD_INTERFACE:sparse_matmul_schema>")

sparse_matmul_precompile(sparse_matmul <flatbuffers/flatbuffers.h>)

file(GLOB_RECURSE model_sources CONFIGURE_DEPENDS *.cc)
target_sources(sparse_matmul PRIVATE ${model_sources})
