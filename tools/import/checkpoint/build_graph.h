// Hands a chain of a checkpoint's layers to the front end.

#ifndef TOOLS_IMPORT_CHECKPOINT_BUILD_GRAPH_H_
#define TOOLS_IMPORT_CHECKPOINT_BUILD_GRAPH_H_

#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "tools/import/checkpoint/layers.h"

namespace sparse_matmul::internal {

// A graph from "input" to "output" whose states start at zero. Sizes that do
// not chain are an error.
absl::StatusOr<Graph> BuildGraph(std::vector<Layer> layers);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_CHECKPOINT_BUILD_GRAPH_H_
