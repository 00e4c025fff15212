// Elementwise layers of several inputs, which are broadcast.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_ELEMENTWISE_H_
#define TOOLS_IMPORT_FRONT_LAYERS_ELEMENTWISE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "layers/model/ops/operations.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

// From left to right. There is at least one input.
absl::StatusOr<Tensor> CombineAll(const Context& context,
                                  BinaryFunction function,
                                  const LayerInputs& inputs);

absl::StatusOr<Tensor> PRelu(const Context& context, const Tensor& input,
                             const Tensor& slopes);

absl::StatusOr<Tensor> RaiseToPower(const Context& context, const Tensor& base,
                                    const Tensor& exponent);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_ELEMENTWISE_H_
