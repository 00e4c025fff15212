// MatMul, Gemm and Einsum.

#include "tools/import/front/layers/product.h"

#include <string>
#include <utility>
#include <vector>

#include "layers/model/ops/operations.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

absl::Status RunMatMul(Call& call) {
  return call.Yield(
      MultiplyMatrices(call.context, call.input(0), call.input(1)));
}

absl::Status RunGemm(Call& call) {
  const FileNode& node = call.node;
  const auto scaled = [&](const Tensor& x, const char* attribute) {
    return ShapedLike(
        x, call.context.emitter.Apply(BinaryFunction::kMultiply, x.elements(),
                                      node.Number(attribute, 1)));
  };
  // From opset 29, the first input may be a vector, or have leading axes.
  const int rank = call.opset >= 29 ? call.input(0).rank() : 2;
  const std::string batch = BatchLabels(rank - 2);
  const std::string m = rank > 1 ? "m" : "";
  SM_ASSIGN_OR_RETURN(
      Tensor y,
      SumProducts(
          call.context,
          {call.input(0),
           batch + (node.Integer("transA", 0) != 0 ? "k" + m : m + "k")},
          {call.input(1), node.Integer("transB", 0) != 0 ? "nk" : "kn"},
          batch + m + "n"));
  y = scaled(y, "alpha");
  if (call.has(2) && node.Number("beta", 1) != 0) {
    SM_ASSIGN_OR_RETURN(y, Combine(call.context, BinaryFunction::kAdd, y,
                                   scaled(call.input(2), "beta")));
  }
  return call.Yield(std::move(y));
}

absl::Status RunEinsum(Call& call) {
  return call.Yield(
      Einsum(call.context, call.node.String("equation", ""), call.inputs));
}

}  // namespace

std::vector<Operator> ProductOperators() {
  return {
      {"MatMul", RunMatMul, 2, 2},
      {"Gemm", RunGemm, 2, 3, "alpha beta transA transB"},
      {"Einsum", RunEinsum, 1, 2, "equation"},
  };
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
