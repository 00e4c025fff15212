find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

target_sources(sparse_matmul_tools PRIVATE
  activations.cc
  broadcast.cc
  call.cc
  cell.cc
  emitter.cc
  evaluator.cc
  fold.cc
  functions.cc
  fuse_cells.cc
  import_onnx.cc
  inputs.cc
  look_ahead.cc
  onnx_file.cc
  operators.cc
  operators/constant.cc
  operators/control_flow.cc
  operators/convolution.cc
  operators/elementwise.cc
  operators/indexing.cc
  operators/logic.cc
  operators/product.cc
  operators/recurrent.cc
  operators/reduction.cc
  operators/reshaping.cc
  operators/resize.cc
  operators/transposed_convolution.cc
  shape_rules.cc
  simplify.cc
  state_pairs.cc
  tensor.cc
  tensor_reader.cc
  time_axis.cc
  translate.cc
  work.cc)
# Only the schema: ONNX's checker would refuse opsets newer than itself.
target_link_libraries(sparse_matmul_tools PRIVATE onnx_proto)
target_link_libraries(sparse_matmul_tools PRIVATE sparse_matmul_dense_static)
