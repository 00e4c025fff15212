// Tells the tensors that a model can do without from those that it cannot.

#ifndef TOOLS_IMPORT_CHECKPOINT_CHECK_UNUSED_H_
#define TOOLS_IMPORT_CHECKPOINT_CHECK_UNUSED_H_

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "tools/import/checkpoint/layer_spec.h"
#include "tools/import/checkpoint/tensor_index.h"

namespace sparse_matmul::internal {

// Once all of `specs` have been read, refuses an unused tensor that is a part
// of their chain: one within a layer, in a numbered layer between two of them,
// or that is a recurrent layer's initial state. Others, such as a critic's or
// an optimiser's, pass.
absl::Status CheckUnused(absl::Span<const LayerSpec> specs,
                         const TensorIndex& tensors);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_CHECKPOINT_CHECK_UNUSED_H_
