// Imports a linear layer from .npy files.

#ifndef TOOLS_IMPORT_NPY_LAYER_H_
#define TOOLS_IMPORT_NPY_LAYER_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "layers/model/graph.h"

namespace sparse_matmul::internal {

// The weights are [outputs, inputs] and the bias, zero if absent, is [outputs].
// An error names the file at fault.
absl::StatusOr<Linear> ReadNpyLayer(
    const std::string& weights_path,
    const std::optional<std::string>& bias_path);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_NPY_LAYER_H_
