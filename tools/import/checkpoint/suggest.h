// Guesses a --layers option from the names and shapes of a checkpoint's
// tensors.

#ifndef TOOLS_IMPORT_CHECKPOINT_SUGGEST_H_
#define TOOLS_IMPORT_CHECKPOINT_SUGGEST_H_

#include <string>

#include "tools/import/checkpoint/tensor_index.h"

namespace sparse_matmul::internal {

// Lines of advice, with the guess quoted for a shell.
std::string SuggestLayers(TensorIndex& tensors);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_CHECKPOINT_SUGGEST_H_
