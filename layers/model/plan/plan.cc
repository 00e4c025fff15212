#include "layers/model/plan/plan.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "layers/model/plan/phases.h"

namespace sparse_matmul::internal {
namespace {

// In one step. More would not stay in the cache, and every stream would pay for
// the memory.
constexpr size_t kMostFloatsToBatch = 1 << 16;

bool OneProductDominates(const StagedGraph& staged) {
  size_t total = 0;
  size_t largest = 0;
  for (const Stage& stage : staged.stages) {
    if (stage.linear == nullptr || stage.Is<Select>()) continue;
    total += stage.linear->matrix.weights.values.size();
    largest = std::max(largest, stage.linear->matrix.weights.values.size());
  }
  return 3 * largest > 2 * total;
}

bool HasProductToBatch(const StagedGraph& staged,
                       const std::vector<Phase>& phases) {
  for (const Phase& phase : phases) {
    for (const int s : phase.stages) {
      const Stage& stage = staged.stages[s];
      if (!phase.recurrent && stage.Is<Linear>() &&
          stage.linear->positions == 1)
        return true;
    }
  }
  return false;
}

}  // namespace

Plan::Plan(std::shared_ptr<const Graph> source, const PlanOptions& options,
           const KernelTable& kernels)
    : graph(std::move(source)),
      model(*graph, options, kernels),
      step(MakeSchedule(model, ScheduleKind::kStep, {WholeStep(model.staged)})),
      alternate_sweeps(OneProductDominates(model.staged)) {
  const auto fits = [](const Schedule& schedule) {
    return schedule.shared_floats + schedule.private_floats <=
           kMostFloatsToBatch;
  };
  if (!options.lone_stream || !fits(step)) return;
  const std::vector<Phase> phases = PhasesOverTime(model.staged);
  if (!HasProductToBatch(model.staged, phases)) return;
  // It may need far more, since all that a loop reads is made before it.
  Schedule batched = MakeSchedule(model, ScheduleKind::kOverTime, phases);
  if (fits(batched)) over_time = std::move(batched);
}

}  // namespace sparse_matmul::internal
