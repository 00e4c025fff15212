// Block magnitude pruning of float32 matrices.

#ifndef TOOLS_COMPRESS_PRUNE_H_
#define TOOLS_COMPRESS_PRUNE_H_

#include <cstdint>
#include <vector>

#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// Drops the weakest blocks until `sparsity`, in [0, 1), is the share of all
// blocks that are absent, to the nearest block and short of the last one.
// Blocks of zeros always go, even past that share.
//
// A block's strength is the mean square of its weights inside the matrix, so
// one that hangs over an edge is not penalised. Of equals, the first stays.
BlockCsr Prune(const BlockCsr& matrix, double sparsity);

// The blocks that the matrix would have if it were dense.
int64_t CountPlaces(const BlockCsr& matrix);

// `kept` has an entry for each stored block.
BlockCsr KeepBlocks(const BlockCsr& matrix, const std::vector<bool>& kept);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_PRUNE_H_
