include("${PROJECT_SOURCE_DIR}/cmake/OnnxSchema.cmake")

file(GLOB_RECURSE onnx_sources CONFIGURE_DEPENDS *.cc)
target_sources(sparse_matmul_tools PRIVATE ${onnx_sources})
# Only the schema: ONNX's checker would refuse opsets newer than itself.
target_link_libraries(sparse_matmul_tools PRIVATE ${onnx_schema})
target_link_libraries(sparse_matmul_tools PRIVATE sparse_matmul_dense_static)
