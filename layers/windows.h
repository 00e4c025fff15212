// Covers scattered weights with the windows of numerics/kernels/tiles.h.

#ifndef LAYERS_WINDOWS_H_
#define LAYERS_WINDOWS_H_

#include <cstdint>
#include <vector>

#include "numerics/kernels/tiles.h"
#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// The first columns of the windows that hold the lane from row `top` on.
// The matrix must be as wide as a window.
std::vector<int> WindowsOver(const BlockCsr& matrix, TileFormat format,
                             int top);

// Writes those windows' weights and picks into a zeroed strip.
void FillWindows(const BlockCsr& matrix, TileFormat format, int top,
                 uint8_t* strip);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_WINDOWS_H_
