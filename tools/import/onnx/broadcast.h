// Elementwise arithmetic on tensors, under NumPy's rules of broadcasting.

#ifndef TOOLS_IMPORT_ONNX_BROADCAST_H_
#define TOOLS_IMPORT_ONNX_BROADCAST_H_

#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/ops/operations.h"
#include "tools/import/onnx/call.h"
#include "tools/import/onnx/tensor.h"

namespace sparse_matmul::internal::onnx_import {

// The same tensors, all with one shape and one time axis.
absl::StatusOr<std::vector<Tensor>> Broadcast(
    const Call& call, const std::vector<const Tensor*>& tensors);

absl::StatusOr<Tensor> Combine(const Call& call, BinaryFunction function,
                               const Tensor& a, const Tensor& b);

// A tensor with the shape and time axis of `model`.
Tensor ShapedLike(const Tensor& model, Elements elements);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_BROADCAST_H_
