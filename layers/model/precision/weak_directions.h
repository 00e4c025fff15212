// Finds matrices that all but ignore some mix of their inputs, as whitening or
// a residual does. That mix may be far louder than the rest, and is rounded
// with it.

#ifndef LAYERS_MODEL_PRECISION_WEAK_DIRECTIONS_H_
#define LAYERS_MODEL_PRECISION_WEAK_DIRECTIONS_H_

#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// Whether float32 `weights` are much nearer to losing rank than chance would
// leave them. It does not examine sparse ones, which may be so by their pattern
// alone, nor those whose shorter side is over 1,024.
bool HasWeakDirections(const BlockCsr& weights);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PRECISION_WEAK_DIRECTIONS_H_
