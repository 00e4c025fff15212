// Chooses the scales of a fixed16 matrix, so that nobody has to pick exponents.

#ifndef LAYERS_MODEL_GRAPH_FIXED16_H_
#define LAYERS_MODEL_GRAPH_FIXED16_H_

#include "layers/model/graph/graph.h"
#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// Rounds finite float32 `weights` to a Matrix whose sums cannot wrap.
//
// A row's weights and the input share the accumulator's 31 bits. The input
// limit is the split with the least relative noise, summed over the rows.
Matrix ToFixed16(const BlockCsr& weights,
                 InputType input = InputType::kAsWeights);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_GRAPH_FIXED16_H_
