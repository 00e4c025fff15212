// Marks the products that a GPU can take.

#include "layers/model/passes/passes.h"
#include "layers/model/plan/offload.h"

namespace sparse_matmul::internal {

void OffloadProducts(StagedGraph& staged) {
  for (Stage& stage : staged.stages)
    stage.offloaded = stage.Is<Linear>() && CanOffload(*stage.linear);
}

}  // namespace sparse_matmul::internal
