// Imports a linear layer from .npy files.

#ifndef TOOLS_IMPORT_NPY_LAYER_H_
#define TOOLS_IMPORT_NPY_LAYER_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/model/graph.h"

namespace sparse_matmul::internal {

// `file` is what `path` holds: weights of shape [outputs, inputs]. The bias,
// zero if absent, is [outputs]. An error names the file at fault.
absl::StatusOr<Linear> ReadNpyLayer(
    const std::string& path, absl::Span<const uint8_t> file,
    const std::optional<std::string>& bias_path);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_NPY_LAYER_H_
