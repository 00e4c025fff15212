// Turns a caller's weights into the slabs of layout.h.

#ifndef NUMERICS_CUDA_PACK_H_
#define NUMERICS_CUDA_PACK_H_

#include <cstdint>

#include "sparse_matmul/numerics/cuda_nm_matrix.h"

namespace sparse_matmul::internal::cuda {

// Word `word` of a row's metadata, with padding wherever the matrix has ended.
uint16_t PaddedMetadata(const CudaNmWeights& weights, int row, int word);

// Writes slab number `index` of weights that have passed `CheckWeights`.
void PackSlab(const CudaNmWeights& weights, int64_t index, uint8_t* slab);

}  // namespace sparse_matmul::internal::cuda

#endif  // NUMERICS_CUDA_PACK_H_
