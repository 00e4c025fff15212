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

// A block grows past kMaxColumns steps only while it stays near the core.
constexpr size_t kMostFloatsInBlock = 1 << 15;
constexpr size_t kLongestBlock = kStackBlock;

int ChooseBlock(const StagedGraph& staged, const Schedule& step) {
  size_t floats = step.shared_floats + step.private_floats +
                  TotalSize(staged.graph, staged.graph.inputs) +
                  TotalSize(staged.graph, staged.graph.outputs);
  for (const Ring& ring : staged.rings) floats += ring.frame;
  const size_t steps = std::min(kMostFloatsInBlock / floats, kLongestBlock);
  return std::max(static_cast<int>(steps) / kMaxColumns, 1) * kMaxColumns;
}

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
  if (staged.stack() != nullptr) return true;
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
      step(MakeSchedule(model, /*block=*/1, {WholeStep(model.staged)})),
      alternate_sweeps(OneProductDominates(model.staged)) {
  for (const State& state : graph->states) {
    initial_state.insert(initial_state.end(), state.initial.begin(),
                         state.initial.end());
  }
  const int steps = ChooseBlock(model.staged, step);
  const auto fits = [&](const Schedule& schedule) {
    return (schedule.shared_floats + schedule.private_floats) * steps +
               schedule.block_floats <=
           kMostFloatsToBatch * kMaxColumns;
  };
  if (!options.lone_stream || !fits(step)) return;
  const std::vector<Phase> phases = PhasesOverTime(model.staged);
  if (!HasProductToBatch(model.staged, phases)) return;
  // It may need far more, since all that a loop reads is made before it.
  Schedule batched = MakeSchedule(model, steps, phases);
  if (!fits(batched)) return;
  over_time = std::move(batched);
  block = steps;
}

}  // namespace sparse_matmul::internal
