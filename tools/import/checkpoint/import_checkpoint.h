// Imports the named tensors of a PyTorch or Keras model.

#ifndef TOOLS_IMPORT_CHECKPOINT_IMPORT_CHECKPOINT_H_
#define TOOLS_IMPORT_CHECKPOINT_IMPORT_CHECKPOINT_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "tools/import/arrays/stored_array.h"
#include "tools/import/checkpoint/layer_spec.h"

namespace sparse_matmul::internal {

struct ImportedCheckpoint {
  Graph graph;
  std::vector<std::string> notes;  // What the user should check, a line each.
};

// What a file says of its layers, beside their tensors.
struct Recorded {
  // The model, if the file has its code. Otherwise the error may say why that
  // is no chain.
  absl::StatusOr<std::vector<LayerSpec>> chain = std::vector<LayerSpec>();
  // Other names for some prefixes. Both are canonical.
  std::map<std::string, std::string> aliases;
};

struct Checkpoint {
  NamedArrays arrays;
  Recorded recorded;
};

// `layers` is the text of --layers. Without it or a recorded chain, the result
// is an error that lists the tensors and the layers that they could belong to.
absl::StatusOr<ImportedCheckpoint> ImportCheckpoint(
    const NamedArrays& arrays, const std::optional<std::string>& layers,
    const Recorded& recorded = {});

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_CHECKPOINT_IMPORT_CHECKPOINT_H_
