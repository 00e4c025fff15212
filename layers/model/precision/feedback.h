// Finds the loops through a graph's states in which errors pile up.

#ifndef LAYERS_MODEL_PRECISION_FEEDBACK_H_
#define LAYERS_MODEL_PRECISION_FEEDBACK_H_

#include <vector>

#include "layers/model/graph/graph.h"

namespace sparse_matmul::internal {

// By value: whether some element reaches a loop with nothing on the way, or in
// the loop, that absorbs errors. It follows each element, since a state that is
// shifted, or that packs several layers' caches, is no loop.
std::vector<bool> FindLinearFeedback(const Graph& graph);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PRECISION_FEEDBACK_H_
