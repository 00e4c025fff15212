#include "layers/model/run/runner.h"

#include "layers/model/plan/plan.h"
#include "numerics/kernels/kernel_table.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

absl::StatusOr<std::unique_ptr<Executor>> Start(const Graph& graph,
                                                const PlanOptions& options) {
  SM_ASSIGN_OR_RETURN(const KernelTable* kernels, ActiveKernels());
  return Executor::Create(
      std::make_shared<Plan>(Borrow(graph), options, *kernels));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Executor>> NewRunner(const Graph& graph) {
  return Start(graph, {});
}

absl::StatusOr<std::unique_ptr<Executor>> NewReproducibleRunner(
    const Graph& graph) {
  PlanOptions options;
  options.float_kernels = &ScalarKernels();
  return Start(graph, options);
}

}  // namespace sparse_matmul::internal
