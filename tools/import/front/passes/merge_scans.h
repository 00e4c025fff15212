#ifndef TOOLS_IMPORT_FRONT_PASSES_MERGE_SCANS_H_
#define TOOLS_IMPORT_FRONT_PASSES_MERGE_SCANS_H_

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal::importer {

// A small Scan spends its time waiting for its own last result. This makes one
// Scan, with a block-diagonal matrix, of those that can run side by side, such
// as the two directions of a layer.
void MergeScans(Graph& graph);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PASSES_MERGE_SCANS_H_
