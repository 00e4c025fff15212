// Chooses the scales of an int8 matrix.

#ifndef LAYERS_MODEL_GRAPH_INT8_H_
#define LAYERS_MODEL_GRAPH_INT8_H_

#include "layers/model/ops/operations.h"
#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// Rounds finite float32 `weights` to a Matrix whose sums cannot wrap. `type` is
// int8 or int8x16.
Matrix ToInt8(const BlockCsr& weights, ElementType type);

// The largest input limit that such a matrix can have.
int LimitInputs(const BlockCsr& integers);

// How many adjacent columns share a pair in int8. 2:4 tiles pair the weights
// that they keep.
inline int PairSpan(const BlockCsr& weights) {
  return weights.block.two_four ? 4 : 2;
}

// For a row of float32 `weights`. In int8 it is the finest scale at which no
// even column and the next add up to more than `kMaxPairSum`. Finer ones would
// gain a decibel or two, and have CPUs without dot-product instructions
// multiply most tiles twice.
double FinestScale(const BlockCsr& weights, int row, ElementType type);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_GRAPH_INT8_H_
