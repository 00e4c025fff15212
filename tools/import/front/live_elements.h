// Finds which of a graph's numbers have any effect.

#ifndef TOOLS_IMPORT_FRONT_LIVE_ELEMENTS_H_
#define TOOLS_IMPORT_FRONT_LIVE_ELEMENTS_H_

#include <vector>

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal::importer {

// Into how many rows a node's output falls, each of which it computes from the
// same row of each input, or from an input that is one number.
int CountRows(const Graph& graph, const Node& node);

// For each element of each value, whether it reaches an output or a state.
// A row counts as reading all of that row of its inputs.
std::vector<std::vector<bool>> FindLiveElements(const Graph& graph);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LIVE_ELEMENTS_H_
