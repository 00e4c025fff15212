// Copies weights into tiles, in the layout of numerics/kernels/tiles.h.

#ifndef LAYERS_FILL_TILES_H_
#define LAYERS_FILL_TILES_H_

#include <cstdint>

#include "layers/tiling.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// Lists again each tile that cannot hold all its weights: a 2:4 one with more
// than two in four, or an int8 one with a pair that would saturate.
void RepeatOverfullTiles(const BlockCsr& matrix, const ProductKernels& kernels,
                         Lane& lane);

// Copies the weights of such a lane into the zeroed strip, as lane number
// `position`.
void FillLane(const BlockCsr& matrix, const ProductKernels& kernels,
              const Lane& lane, int position, uint8_t* strip);

// The sum of the int8 weights that a lane has in one of its rows.
int64_t SumOfRow(const BlockCsr& matrix, const Lane& lane, int row);

// What cancels the offset of the inputs in the sum of a whole row of int8.
int32_t OffsetCorrection(const BlockCsr& matrix, int row,
                         const KernelTable& kernels);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_FILL_TILES_H_
