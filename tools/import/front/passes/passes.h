// The passes that follow a reader. They work in float32, and have no ISA in
// mind. passes.cc lists them in order.

#ifndef TOOLS_IMPORT_FRONT_PASSES_PASSES_H_
#define TOOLS_IMPORT_FRONT_PASSES_PASSES_H_

#include "absl/status/status.h"
#include "layers/model/graph/graph.h"
#include "tools/import/front/translation.h"

namespace sparse_matmul::internal::importer {

// Runs them all. The graph is then valid.
absl::Status RunPasses(Translation& model);

// Runs only those that remove work, without changing what the graph computes
// beyond rounding.
absl::Status Simplify(Graph& graph);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PASSES_PASSES_H_
