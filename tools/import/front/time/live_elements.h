// Finds which of a graph's numbers have any effect.

#ifndef TOOLS_IMPORT_FRONT_TIME_LIVE_ELEMENTS_H_
#define TOOLS_IMPORT_FRONT_TIME_LIVE_ELEMENTS_H_

#include <vector>

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal::importer {

// For each element of each value, whether it reaches an output or a state.
// Nodes that are neither copies nor elementwise count as reading everything.
std::vector<std::vector<bool>> FindLiveElements(const Graph& graph);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_TIME_LIVE_ELEMENTS_H_
