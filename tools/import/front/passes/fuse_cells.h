// Recognises the gates of a GRU or LSTM that an exporter has unrolled into
// slices and arithmetic, so that they run as one kernel.

#ifndef TOOLS_IMPORT_FRONT_PASSES_FUSE_CELLS_H_
#define TOOLS_IMPORT_FRONT_PASSES_FUSE_CELLS_H_

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal::importer {

// Adds a GruCell or LstmCell for each, and leaves the nodes that it replaces
// unread.
void FuseCells(Graph& graph);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PASSES_FUSE_CELLS_H_
