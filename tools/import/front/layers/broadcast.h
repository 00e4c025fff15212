// Elementwise arithmetic on tensors, under NumPy's rules of broadcasting.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_BROADCAST_H_
#define TOOLS_IMPORT_FRONT_LAYERS_BROADCAST_H_

#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/ops/operations.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

// The same tensors, all with one shape and one time axis.
absl::StatusOr<std::vector<Tensor>> Broadcast(const Context& context,
                                              const LayerInputs& tensors);

absl::StatusOr<Tensor> Combine(const Context& context, BinaryFunction function,
                               const Tensor& a, const Tensor& b);

// A tensor with the shape and time axis of `model`.
Tensor ShapedLike(const Tensor& model, Elements elements);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_BROADCAST_H_
