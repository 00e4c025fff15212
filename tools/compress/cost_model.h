// Estimates the time of a matrix that is yet to be pruned.

#ifndef TOOLS_COMPRESS_COST_MODEL_H_
#define TOOLS_COMPRESS_COST_MODEL_H_

#include <vector>

#include "layers/model/ops/operations.h"
#include "layers/model/precision/cost.h"
#include "sparse_matmul/internal/number_format.h"

namespace sparse_matmul::internal {

// The cycles of a step that float32 `layer` would take as `type`, with only the
// `kept` blocks. If any goes, the rest count as full, as re-solving fills them.
// int8 and int8x16 count as fitted.
double EstimateCycles(const Linear& layer, const std::vector<bool>& kept,
                      ElementType type, IsaKind isa);

// That of the kernels in use. The scalar ones count as AVX2's.
IsaKind ActiveIsaKind();

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_COST_MODEL_H_
