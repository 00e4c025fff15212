// Knows how PyTorch and Keras name and lay out the tensors of each layer.

#ifndef TOOLS_IMPORT_CHECKPOINT_READ_LAYERS_H_
#define TOOLS_IMPORT_CHECKPOINT_READ_LAYERS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/checkpoint/layer_spec.h"
#include "tools/import/checkpoint/layers.h"
#include "tools/import/checkpoint/tensor_index.h"

namespace sparse_matmul::internal {

// The layers that one item of --layers stands for: at least one, and several
// for a stack or a layer norm. The error is FailedPrecondition if the tensors
// are those of another kind of recurrent layer.
absl::StatusOr<std::vector<Layer>> ReadLayers(const LayerSpec& spec,
                                              TensorIndex& tensors);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_CHECKPOINT_READ_LAYERS_H_
