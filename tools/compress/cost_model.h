// Estimates the time of a matrix that is yet to be pruned.

#ifndef TOOLS_COMPRESS_COST_MODEL_H_
#define TOOLS_COMPRESS_COST_MODEL_H_

#include <vector>

#include "layers/model/ops/operations.h"
#include "sparse_matmul/internal/number_format.h"

namespace sparse_matmul::internal {

// The cycles of a step that float32 `layer` would take as `type`, with only the
// `kept` blocks. If any goes, the rest count as full, as re-solving fills them.
double EstimateCycles(const Linear& layer, const std::vector<bool>& kept,
                      ElementType type);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_COST_MODEL_H_
