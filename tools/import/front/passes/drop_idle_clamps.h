// A quantised model clamps every tensor, and many are within their range
// already.

#ifndef TOOLS_IMPORT_FRONT_PASSES_DROP_IDLE_CLAMPS_H_
#define TOOLS_IMPORT_FRONT_PASSES_DROP_IDLE_CLAMPS_H_

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal::importer {

// Leaves unread each Clip whose input cannot pass its bounds, and joins one
// that follows another. A state is taken to hold only what the model puts
// there.
void DropIdleClamps(Graph& graph);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PASSES_DROP_IDLE_CLAMPS_H_
