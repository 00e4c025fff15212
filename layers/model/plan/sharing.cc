#include "layers/model/plan/sharing.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <variant>

#include "layers/limits.h"
#include "layers/model/passes/passes.h"
#include "layers/partition.h"

namespace sparse_matmul::internal {
namespace {

// Work is counted in bytes of weights, of which a core reads about 100,000 in a
// microsecond. Workers take from a quarter of one to one to meet and exchange a
// vector, and as long again to start and finish a step.
constexpr double kLeastToShare = 64 << 10;
constexpr double kLeastInProductPerWorker = 64 << 10;
constexpr double kLeastInStepPerWorker = 160 << 10;

double WorkOf(const Linear& linear) {
  constexpr size_t kSmallestBlock = 24;  // Smaller ones take no less time.
  const BlockCsr& weights = linear.matrix.weights;
  return static_cast<double>(
             std::max(weights.values.size(),
                      weights.block_cols.size() * kSmallestBlock)) *
         linear.positions;
}

// Stages that are shared together: a cell and its products, or a product alone.
struct Group {
  int leader = kNone;
  std::vector<int> products;
  std::vector<const BlockCsr*> matrices;
  double work = 0;
};

std::vector<Group> GroupProducts(const StagedGraph& staged) {
  std::vector<Group> groups;
  for (int s = 0; s < staged.count(); ++s) {
    const Stage& stage = staged.stages[s];
    Group group{s, staged.ProductsOf(s), {}};
    const auto add = [&](const Linear& linear) {
      group.matrices.push_back(&linear.matrix.weights);
      group.work += WorkOf(linear);
    };
    const auto* scan = std::get_if<Scan>(stage.operation);
    if (stage.linear != nullptr && stage.cell == kNone && !stage.Is<Select>() &&
        !stage.offloaded && (scan == nullptr || scan->batch > 1))
      add(*stage.linear);
    for (const int product : group.products)
      add(*staged.stages[product].linear);
    if (!group.matrices.empty()) groups.push_back(std::move(group));
  }
  return groups;
}

std::vector<int> SplitGroup(const StagedGraph& staged, const Group& group,
                            int workers) {
  const Stage& leader = staged.stages[group.leader];
  if (const auto* scan = std::get_if<Scan>(leader.operation)) {
    std::vector<int> points;
    for (int64_t worker = 0; worker <= workers; ++worker) {
      points.push_back(static_cast<int>(scan->batch * worker / workers) *
                       scan->units());
    }
    return points;
  }
  if (!leader.Is<Linear>()) {
    return SplitUnits(group.matrices, staged.value_sizes[leader.outputs[0]],
                      workers);
  }
  const BlockCsr& matrix = *group.matrices[0];
  std::vector<int> points = SplitBlockRows(matrix, workers);
  for (int& point : points)
    point = std::min(point * matrix.block.height, matrix.rows);
  return points;
}

// A split in which worker 0 takes everything, and the others read it from
// there.
std::vector<int> AllForTheFirst(int size, int workers) {
  std::vector<int> points(workers + 1, size);
  points[0] = 0;
  return points;
}

// The stage that makes the next value of `state`, if it is not shared and the
// state is so small that fetching it from worker 0 beats running that stage.
int WriterToSpare(const StagedGraph& staged, const Sharings& sharings,
                  int state) {
  constexpr int kMostFloats = 32;
  const KeptState& kept = staged.kept[state];
  const int writer = staged.writers[kept.next];
  return writer != kNone && !sharings.stages[writer].shared() &&
                 staged.value_sizes[kept.next] <= kMostFloats
             ? writer
             : kNone;
}

// Gives `worker` whatever its parts of the shared stages depend on, short of
// the writers that it can be spared.
void AssignAncestors(const StagedGraph& staged, int worker,
                     Sharings& sharings) {
  std::vector<int> values;
  const auto need_inputs = [&](int stage) {
    const std::vector<int>& inputs = staged.stages[stage].inputs;
    values.insert(values.end(), inputs.begin(), inputs.end());
  };
  const auto assign = [&](Sharing& sharing) {
    if (sharing.shared() || sharing.workers[worker]) return false;
    sharing.workers[worker] = true;
    return true;
  };
  for (int s = 0; s < staged.count(); ++s) {
    const Sharing& sharing = sharings.stages[s];
    if (sharing.shared() && sharing.PartOf(worker, 0).size() > 0)
      need_inputs(s);
  }
  while (!values.empty()) {
    const int stage = staged.writers[values.back()];
    const int state = staged.states[values.back()];
    values.pop_back();
    if (stage != kNone && assign(sharings.stages[stage])) need_inputs(stage);
    if (state != kNone && assign(sharings.states[state]) &&
        WriterToSpare(staged, sharings, state) == kNone)
      values.push_back(staged.kept[state].next);
  }
}

}  // namespace

int UsefulWorkers(const Graph& graph, bool offload) {
  double total = 0;
  double largest = 0;
  for (const Group& group : GroupProducts(
           StageGraph(graph, {/*fuse_cells_for=*/nullptr, offload}))) {
    if (group.work < kLeastToShare) continue;
    total += group.work;
    largest = std::max(largest, group.work);
  }
  const double workers = std::min(total / kLeastInStepPerWorker,
                                  largest / kLeastInProductPerWorker);
  return static_cast<int>(std::clamp<double>(workers, 1, kMaxThreads));
}

Sharings ShareStages(const StagedGraph& staged, int workers,
                     bool share_everything) {
  Sharing first_only{{}, std::vector<bool>(workers)};
  first_only.workers[0] = true;
  Sharings sharings{std::vector<Sharing>(staged.count(), first_only), {}};
  for (const Group& group : GroupProducts(staged)) {
    if (workers == 1 || (group.work < kLeastToShare && !share_everything))
      continue;
    const Sharing sharing{SplitGroup(staged, group, workers), {}};
    sharings.stages[group.leader] = sharing;
    for (const int product : group.products) sharings.stages[product] = sharing;
  }
  for (int s = 0; s < staged.count() && workers > 1; ++s) {
    const Stage& stage = staged.stages[s];
    if (stage.offloaded)
      sharings.stages[s] = {
          AllForTheFirst(stage.linear->matrix.weights.rows, workers), {}};
  }
  // A value is written straight into the first state that keeps it.
  std::vector<bool> kept(staged.writers.size());
  for (const KeptState& state : staged.kept) {
    const int writer = staged.writers[state.next];
    const bool shared = writer != kNone && sharings.stages[writer].shared() &&
                        !kept[state.next];
    sharings.states.push_back(shared ? sharings.stages[writer] : first_only);
    kept[state.next] = true;
  }
  for (int worker = 1; worker < workers; ++worker)
    AssignAncestors(staged, worker, sharings);
  for (int state = 0; state < static_cast<int>(sharings.states.size());
       ++state) {
    const int writer = WriterToSpare(staged, sharings, state);
    if (writer == kNone) continue;
    Sharing& keepers = sharings.states[state];
    const std::vector<bool>& makers = sharings.stages[writer].workers;
    if (std::equal(makers.begin(), makers.end(), keepers.workers.begin(),
                   std::greater_equal<>()))
      continue;
    keepers.points =
        AllForTheFirst(staged.value_sizes[staged.kept[state].next], workers);
  }
  return sharings;
}

}  // namespace sparse_matmul::internal
