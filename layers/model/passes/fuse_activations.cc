// A Linear absorbs the Unary that follows it.

#include <utility>
#include <variant>

#include "layers/model/passes/passes.h"

namespace sparse_matmul::internal {

void FuseActivations(StagedGraph& staged) {
  for (Stage& unary : staged.stages) {
    if (!unary.Is<Unary>()) continue;
    Stage* source = staged.SoleSource(unary.inputs[0]);
    if (source == nullptr || !source->Is<Linear>()) continue;
    source->activation = std::get<Unary>(*unary.operation);
    source->outputs = std::exchange(unary.outputs, {});
  }
}

}  // namespace sparse_matmul::internal
