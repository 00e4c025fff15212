// Imports the named tensors of a PyTorch or Keras model.

#ifndef TOOLS_IMPORT_CHECKPOINT_IMPORT_CHECKPOINT_H_
#define TOOLS_IMPORT_CHECKPOINT_IMPORT_CHECKPOINT_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "tools/import/arrays/stored_array.h"

namespace sparse_matmul::internal {

struct ImportedCheckpoint {
  Graph graph;
  std::vector<std::string> notes;  // What the user should check, a line each.
};

// `layers` is the text of --layers. Without it, the result is an error that
// lists the tensors and the layers that they could belong to.
absl::StatusOr<ImportedCheckpoint> ImportCheckpoint(
    const NamedArrays& arrays, const std::optional<std::string>& layers);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_CHECKPOINT_IMPORT_CHECKPOINT_H_
