// Removes dead work within a node, such as positions that a slice throws away.

#ifndef TOOLS_IMPORT_FRONT_PASSES_DROP_UNUSED_ROWS_H_
#define TOOLS_IMPORT_FRONT_PASSES_DROP_UNUSED_ROWS_H_

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal::importer {

// It leaves a Gather before and after each node that it narrows.
void DropUnusedRows(Graph& graph);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PASSES_DROP_UNUSED_ROWS_H_
