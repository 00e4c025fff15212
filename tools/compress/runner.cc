#include "tools/compress/runner.h"

#include <algorithm>
#include <variant>

#include "layers/model/plan.h"
#include "numerics/kernels/kernel_table.h"
#include "platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

absl::StatusOr<std::unique_ptr<Executor>> Start(const Graph& graph,
                                                const KernelTable& kernels) {
  return Executor::Create(
      std::make_shared<Plan>(Borrow(graph), PlanOptions{}, kernels));
}

bool HasFloatWeights(const Node& node) {
  const auto* linear = std::get_if<Linear>(&node.operation);
  return linear != nullptr && !IsInteger(linear->matrix.weights.type);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Executor>> NewRunner(const Graph& graph) {
  SM_ASSIGN_OR_RETURN(const KernelTable* kernels, ActiveKernels());
  return Start(graph, *kernels);
}

absl::StatusOr<std::unique_ptr<Executor>> NewReproducibleRunner(
    const Graph& graph) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(), HasFloatWeights)
             ? Start(graph, ScalarKernels())
             : NewRunner(graph);
}

}  // namespace sparse_matmul::internal
