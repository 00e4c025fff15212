// Biases keep a model's state from zero even in silence, so one that starts
// from zeros clicks.

#ifndef TOOLS_IMPORT_AMPS_SETTLE_H_
#define TOOLS_IMPORT_AMPS_SETTLE_H_

#include <cstdint>

#include "absl/status/status.h"
#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal::importer::amps {

// Starts the states of `graph`, which is valid, where this many steps of
// silence leave them.
absl::Status Settle(int64_t steps, Graph& graph);

}  // namespace sparse_matmul::internal::importer::amps

#endif  // TOOLS_IMPORT_AMPS_SETTLE_H_
