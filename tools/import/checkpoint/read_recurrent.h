// Reads LSTM, GRU and plain RNN layers from a checkpoint.

#ifndef TOOLS_IMPORT_CHECKPOINT_READ_RECURRENT_H_
#define TOOLS_IMPORT_CHECKPOINT_READ_RECURRENT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/checkpoint/layer_spec.h"
#include "tools/import/checkpoint/layers.h"
#include "tools/import/checkpoint/tensor_index.h"

namespace sparse_matmul::internal {

// The layers stacked under the canonical `prefix`, first to last. The error is
// FailedPrecondition if they have the wrong number of gates for `kind`.
absl::StatusOr<std::vector<Recurrent>> ReadRecurrent(LayerKind kind,
                                                     const std::string& prefix,
                                                     TensorIndex& tensors);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_CHECKPOINT_READ_RECURRENT_H_
