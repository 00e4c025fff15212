// Removes dead work.

#ifndef TOOLS_IMPORT_FRONT_PASSES_DROP_UNUSED_H_
#define TOOLS_IMPORT_FRONT_PASSES_DROP_UNUSED_H_

#include <vector>

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal::importer {

// By value, whether an output needs it, at this step or a later one.
std::vector<bool> ValuesThatOutputsNeed(Graph& graph);

// Drops the nodes and states that no output needs, and renumbers the values.
// Inputs stay.
void DropUnused(Graph& graph);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PASSES_DROP_UNUSED_H_
