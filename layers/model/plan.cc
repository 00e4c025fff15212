#include "layers/model/plan.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <variant>

#include "layers/model/linear_task.h"
#include "layers/partition.h"
#include "sparse_matmul/internal/aligned_vector.h"

namespace sparse_matmul::internal {
namespace {

// Reading this many bytes of weights takes about as long as handing a product
// to another core and getting its result back.
constexpr size_t kMinBytesPerWorker = 160 << 10;

int UsefulWorkers(const Linear& linear) {
  return static_cast<int>(std::max<size_t>(
      linear.matrix.weights.values.size() / kMinBytesPerWorker, 1));
}

class CopyTask final : public Task {
 public:
  CopyTask(Location from, Location to, size_t size)
      : from_(from), to_(to), size_(size) {}

  void Run(const Frame& frame) const override {
    std::memcpy(frame[to_], frame[from_], size_ * sizeof(float));
  }

 private:
  Location from_;
  Location to_;
  size_t size_;
};

class MeetTask final : public Task {
 public:
  void Run(const Frame& frame) const override {
    frame.lock->Produce(frame.worker);
    frame.lock->Consume(frame.worker);
  }
};

class Planner {
 public:
  Planner(const PlanOptions& options, Plan& plan)
      : options_(options),
        graph_(*plan.graph),
        plan_(plan),
        locations_(graph_.value_sizes.size()) {}

  void PlanGraph() {
    for (const State& state : graph_.states) {
      locations_[state.previous] = {Space::kPrivate,
                                    plan_.initial_state.size()};
      plan_.initial_state.insert(plan_.initial_state.end(),
                                 state.initial.begin(), state.initial.end());
    }
    Allocate(Space::kPrivate, plan_.initial_state.size());
    Location input = {Space::kInput, 0};
    for (const Port& port : graph_.inputs) {
      locations_[port.value] = input;
      input = input + SizeOf(port.value);
    }
    for (const Node& node : graph_.nodes) {
      std::visit([&](const auto& operation) { PlanNode(node, operation); },
                 node.operation);
    }
    for (const Port& port : graph_.outputs) {
      plan_.outputs.push_back({OutsideState(port.value), SizeOf(port.value)});
    }
    PlanStateUpdates();
  }

 private:
  int SizeOf(int value) const { return graph_.value_sizes[value]; }

  Location Allocate(Space space, size_t floats) {
    constexpr size_t kLine = kCacheLine / sizeof(float);
    size_t& used =
        space == Space::kShared ? plan_.shared_floats : plan_.private_floats;
    return {space,
            std::exchange(used, used + (floats + kLine - 1) / kLine * kLine)};
  }

  template <typename T, typename... Args>
  void AddToAll(const Args&... args) {
    for (auto& tasks : plan_.tasks)
      tasks.push_back(std::make_unique<T>(args...));
  }

  // Where the next task may read `value`, after waiting for it if need be.
  Location Read(int value) {
    const Location at = locations_[value];
    if (at.space == Space::kShared && at.offset >= visible_floats_) {
      AddToAll<MeetTask>();
      visible_floats_ = plan_.shared_floats;
    }
    return at;
  }

  // Where `value` is, after copying it if updating the state would change it.
  Location OutsideState(int value) {
    Location& at = locations_[value];
    if (at.space == Space::kPrivate && at.offset < plan_.initial_state.size()) {
      const Location copy = Allocate(Space::kPrivate, SizeOf(value));
      AddToAll<CopyTask>(std::exchange(at, copy), copy, SizeOf(value));
    }
    return at;
  }

  void PlanNode(const Node& node, const Linear& linear) {
    const BlockCsr& weights = linear.matrix.weights;
    const Location input = Read(node.inputs[0]);
    const bool shared = plan_.workers() > 1 && (options_.share_everything ||
                                                UsefulWorkers(linear) > 1);
    const Location output = locations_[node.outputs[0]] =
        Allocate(shared ? Space::kShared : Space::kPrivate, weights.rows);
    const std::vector<int> points = SplitBlockRows(weights, plan_.workers());
    for (int worker = 0; worker < plan_.workers(); ++worker) {
      const Range rows =
          shared
              ? RowsOfWorker(points, worker, weights.block.height, weights.rows)
              : Range{0, weights.rows};
      if (rows.size() == 0) continue;
      plan_.tasks[worker].push_back(std::make_unique<LinearTask>(
          linear, rows, input, output, *plan_.kernels));
    }
    if (weights.type == ElementType::kFixed16) {
      plan_.quantized_size =
          std::max<size_t>(plan_.quantized_size, weights.cols);
      plan_.sums_size = std::max<size_t>(plan_.sums_size, weights.rows);
    }
  }

  template <typename T>
  void PlanNode(const Node&, const T&) {}
  void PlanStateUpdates() {
    // One state may become another, as in a delay line.
    for (const State& state : graph_.states) OutsideState(state.next);
    Location to = {Space::kPrivate, 0};
    for (const State& state : graph_.states) {
      AddToAll<CopyTask>(Read(state.next), to, state.initial.size());
      to = to + state.initial.size();
    }
  }

  const PlanOptions options_;
  const Graph& graph_;
  Plan& plan_;
  std::vector<Location> locations_;  // By value.
  size_t visible_floats_ = 0;        // Shared ones that all have waited for.
};

}  // namespace

int UsefulWorkers(const Graph& graph) {
  int workers = 1;
  for (const Node& node : graph.nodes) {
    if (const auto* linear = std::get_if<Linear>(&node.operation)) {
      workers = std::max(workers, UsefulWorkers(*linear));
    }
  }
  return workers;
}

Plan MakePlan(std::shared_ptr<const Graph> graph, const PlanOptions& options,
              const KernelTable& kernels) {
  Plan plan;
  plan.graph = std::move(graph);
  plan.kernels = &kernels;
  plan.tasks.resize(options.workers);
  Planner(options, plan).PlanGraph();
  return plan;
}

}  // namespace sparse_matmul::internal
