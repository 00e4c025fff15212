// Makes each Gather read what any Gather before it does.

#ifndef TOOLS_IMPORT_FRONT_PASSES_MERGE_GATHERS_H_
#define TOOLS_IMPORT_FRONT_PASSES_MERGE_GATHERS_H_

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal::importer {

// One that then copies a whole value is left unread, and one of constants
// becomes a constant.
void MergeGathers(Graph& graph);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PASSES_MERGE_GATHERS_H_
