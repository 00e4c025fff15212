// Finds the blocks, and any diagonal beside them, that a float32 matrix's zeros
// leave. Nothing here changes a weight.

#ifndef LAYERS_MODEL_GRAPH_STRUCTURE_H_
#define LAYERS_MODEL_GRAPH_STRUCTURE_H_

#include <optional>

#include "layers/model/ops/operations.h"
#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// Whether the matrix is a stack of squares, as a recurrent one is of its gates.
// Its diagonal is then that of each square.
inline bool HasDiagonal(const BlockCsr& weights) {
  return weights.rows % weights.cols == 0;
}

// Each of these stores only the blocks that have a non-zero weight. They are of
// shape `block`, or by default of the shape that covers those weights best.
// kTwoFour is for weights that are yet to be pruned to it, and gives that
// default too. `weights` are finite, and no more than kMaxDenseWeights.

// Takes the diagonal out of the blocks. Requires `HasDiagonal`.
Matrix SplitDiagonal(const BlockCsr& weights, std::optional<BlockShape> block);

// Takes it out only if it lies beside blocks that are smaller without it. By
// default this also finds that those blocks, or the whole matrix, are 2:4. With
// kTwoFour, it takes out no diagonal beside any other blocks.
Matrix FindStructure(const BlockCsr& weights,
                     std::optional<BlockShape> block = std::nullopt);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_GRAPH_STRUCTURE_H_
