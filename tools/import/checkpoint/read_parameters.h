// Reads a layer's matrices and vectors, and checks their shapes.

#ifndef TOOLS_IMPORT_CHECKPOINT_READ_PARAMETERS_H_
#define TOOLS_IMPORT_CHECKPOINT_READ_PARAMETERS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/checkpoint/layers.h"
#include "tools/import/checkpoint/tensor_index.h"

namespace sparse_matmul::internal {

enum class Framework { kPyTorch, kKeras };

// A matrix with a bias of zero. PyTorch saves [outputs, inputs], and Keras
// [inputs, outputs].
absl::StatusOr<Dense> ReadMatrix(TensorIndex& tensors, const std::string& name,
                                 Framework framework);

// A tensor of shape [size], or that many of `absent` if there is none.
absl::StatusOr<std::vector<float>> ReadVector(TensorIndex& tensors,
                                              const std::string& name,
                                              int64_t size, float absent = 0);

// A matrix and its bias, which may be absent.
absl::StatusOr<Dense> ReadDense(TensorIndex& tensors, const std::string& matrix,
                                const std::string& bias, Framework framework);

// Refuses a checkpoint that has some of these parameters but not all. PyTorch
// saves them together or not at all.
absl::Status CheckAllOrNone(const TensorIndex& tensors,
                            const std::vector<std::string>& names);

// The error for a layer that has neither framework's first tensor.
absl::Status NeitherFound(const std::string& pytorch, const std::string& keras);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_CHECKPOINT_READ_PARAMETERS_H_
