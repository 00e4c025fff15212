// A Gather as the list of what it picks, for passes that rewrite it.

#ifndef LAYERS_MODEL_GRAPH_PICKS_H_
#define LAYERS_MODEL_GRAPH_PICKS_H_

#include <vector>

#include "layers/model/ops/gather.h"

namespace sparse_matmul::internal {

// One float of a value, or else a zero.
struct Picked {
  int value = -1;
  int offset = 0;

  bool is_zero() const { return value < 0; }
};

// `sizes` are those of all the graph's values.
std::vector<Picked> PicksOf(const Gather& gather,
                            const std::vector<int>& inputs,
                            const std::vector<int>& sizes);
// It replaces `inputs` with those that the result needs.
Gather GatherOf(const std::vector<Picked>& picks, const std::vector<int>& sizes,
                std::vector<int>& inputs);

// Whether they are one value, whole and in order.
bool IsWholeValue(const std::vector<Picked>& picks,
                  const std::vector<int>& sizes);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_GRAPH_PICKS_H_
