// Finds where a SparseLinearLayer's fixed-point numbers have run out of range.
// Its caller chooses the exponents, so unlike a model's they can.

#ifndef LAYERS_SATURATION_H_
#define LAYERS_SATURATION_H_

#include "sparse_matmul/internal/block_csr.h"
#include "sparse_matmul/internal/linear_engine.h"

namespace sparse_matmul::internal {

// For a worker that has just computed `rows` in `call`. If any of their outputs
// is at a limit of its type or any of their sums wrapped, it says how many with
// DebugPrint. Worker 0 counts the inputs that are at a limit too.
void ReportSaturation(const LinearWeights& weights, Range rows,
                      const LinearCall& call);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_SATURATION_H_
