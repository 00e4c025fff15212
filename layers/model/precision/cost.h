// Estimates a matrix's time without running it, so that choices made by speed
// come out the same on every machine.

#ifndef LAYERS_MODEL_PRECISION_COST_H_
#define LAYERS_MODEL_PRECISION_COST_H_

#include "layers/model/ops/operations.h"
#include "layers/model/precision/isa_traits.h"

namespace sparse_matmul::internal {

// The cycles of a step that float32 `layer` would take as `type`. Of its
// weights, only the places of the zeros matter.
double EstimateCycles(const Linear& layer, ElementType type,
                      IsaKind isa = IsaKind::kAvx2);

// What column scales would add to that.
double CyclesToScaleColumns(const Linear& layer);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PRECISION_COST_H_
