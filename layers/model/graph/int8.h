// Chooses the scales of an int8 matrix.

#ifndef LAYERS_MODEL_GRAPH_INT8_H_
#define LAYERS_MODEL_GRAPH_INT8_H_

#include "layers/model/ops/operations.h"
#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// Rounds finite float32 `weights` to a Matrix whose sums cannot wrap.
//
// Each row gets the finest scale at which no even column and the next add up to
// more than `kMaxPairSum`. Finer ones would gain a decibel or two, and have
// CPUs without dot-product instructions multiply most tiles twice.
Matrix ToInt8(const BlockCsr& weights);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_GRAPH_INT8_H_
