// Finds the matrices of a graph that multiply a recurrent state.

#ifndef TOOLS_COMPRESS_RECURRENT_H_
#define TOOLS_COMPRESS_RECURRENT_H_

#include <vector>

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal {

// For each node of a valid graph, whether it is a Linear that gives a cell its
// h, or whose input is a state, part of one, or one scaled by a gate.
std::vector<bool> FindRecurrentMatrices(const Graph& graph);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_RECURRENT_H_
