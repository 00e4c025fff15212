// Says which layers a checkpoint's tensors could belong to, for a user who has
// yet to write --layers.

#ifndef TOOLS_IMPORT_CHECKPOINT_LIST_LAYERS_H_
#define TOOLS_IMPORT_CHECKPOINT_LIST_LAYERS_H_

#include <string>

#include "tools/import/checkpoint/tensor_index.h"

namespace sparse_matmul::internal {

// A line for each layer, and advice. It is never an option to paste: tensors do
// not record the order of layers or their activations, so that would be a
// guess.
std::string ListLayers(TensorIndex& tensors);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_CHECKPOINT_LIST_LAYERS_H_
