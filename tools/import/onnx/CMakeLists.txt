# Protobuf's own package knows the libraries that it needs, which CMake's module
# does not. Debian 12 has only the module.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(ONNX REQUIRED)

file(GLOB_RECURSE onnx_sources CONFIGURE_DEPENDS *.cc)
target_sources(sparse_matmul_tools PRIVATE ${onnx_sources})
# Only the schema: ONNX's checker would refuse opsets newer than itself.
if(TARGET ONNX::onnx_proto)
  target_link_libraries(sparse_matmul_tools PRIVATE ONNX::onnx_proto)
else()
  target_link_libraries(sparse_matmul_tools PRIVATE onnx_proto)
endif()
target_link_libraries(sparse_matmul_tools PRIVATE sparse_matmul_dense_static)
