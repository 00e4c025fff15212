// Computes each thing once.

#ifndef TOOLS_IMPORT_FRONT_PASSES_MERGE_REPEATS_H_
#define TOOLS_IMPORT_FRONT_PASSES_MERGE_REPEATS_H_

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal::importer {

// Makes the readers of a node that repeats an earlier one read that instead,
// and leaves the repeat unread.
void MergeRepeats(Graph& graph);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PASSES_MERGE_REPEATS_H_
