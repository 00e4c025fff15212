// Checks the arrays of a model that is one linear layer.

#ifndef TOOLS_IMPORT_LONE_LAYER_H_
#define TOOLS_IMPORT_LONE_LAYER_H_

#include "absl/status/status.h"
#include "tools/import/arrays/array.h"

namespace sparse_matmul::internal {

// Requires finite values of shape [outputs, inputs].
absl::Status CheckWeights(const Array& weights);

// Requires a finite value for each output of `weights`, which have passed.
absl::Status CheckBias(const Array& bias, const Array& weights);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_LONE_LAYER_H_
