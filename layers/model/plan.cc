#include "layers/model/plan.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <variant>

#include "layers/model/gather_task.h"
#include "layers/model/linear_task.h"
#include "layers/model/sharing.h"
#include "layers/model/value_store.h"
#include "numerics/cpu_features.h"
#include "threading/prefetch.h"

namespace sparse_matmul::internal {
namespace {

// How many nodes ahead to look for work that can fill a wait.
constexpr int kLookAhead = 8;

Task CopyTask(Placed from, Location to) {
  return [=](const Frame& frame) {
    std::copy_n(frame[from.at], from.size, frame[to]);
  };
}

// If so, its results already differ between ISAs.
bool HasFloatWeights(const Graph& graph) {
  return std::any_of(
      graph.nodes.begin(), graph.nodes.end(), [](const Node& node) {
        const auto* linear = std::get_if<Linear>(&node.operation);
        return linear != nullptr &&
               linear->matrix.weights.type != ElementType::kFixed16;
      });
}

bool OneProductDominates(const Graph& graph) {
  size_t total = 0;
  size_t largest = 0;
  for (const Node& node : graph.nodes) {
    if (const auto* linear = std::get_if<Linear>(&node.operation)) {
      total += linear->matrix.weights.values.size();
      largest = std::max(largest, linear->matrix.weights.values.size());
    }
  }
  return 4 * largest > 3 * total;
}

class Planner {
 public:
  Planner(const PlanOptions& options, Plan& plan)
      : plan_(plan),
        graph_(*plan.graph),
        kernels_(*plan.kernels),
        cells_(HasFloatWeights(graph_) ? kernels_.fused_cells : kernels_.cells),
        sharings_(
            ShareNodes(graph_, options.workers, options.share_everything)),
        sole_readers_(SoleReaders(graph_)),
        store_(graph_),
        zero_(store_.Reserve(Space::kConstant, 1)),
        planned_(graph_.nodes.size()),
        computed_(graph_.value_sizes.size(), true) {
    for (const Node& node : graph_.nodes) {
      for (const int value : node.outputs) computed_[value] = false;
    }
    for (const State& state : graph_.states) {
      plan_.initial_state.insert(plan_.initial_state.end(),
                                 state.initial.begin(), state.initial.end());
    }
  }

  void PlanGraph() {
    for (int n = 0; n < NodeCount(); ++n) {
      if (planned_[n]) continue;
      if (!AllVisible(graph_.nodes[n].inputs)) Meet(/*next_node=*/n + 1);
      PlanNode(n);
    }
    node_ = Plan::kNoNode;
    for (const Port& port : graph_.outputs)
      plan_.outputs.push_back(PlaceOutput(port.value));
    PlanStateUpdates();
    plan_.constants.resize(store_.size(Space::kConstant));
    plan_.shared_floats = store_.size(Space::kShared);
    plan_.private_floats = store_.size(Space::kPrivate);
  }

 private:
  int NodeCount() const { return static_cast<int>(graph_.nodes.size()); }

  void Add(int worker, Task task) {
    plan_.tasks[worker].push_back({std::move(task), node_});
  }

  void AddToAll(const Task& task) {
    for (int worker = 0; worker < plan_.workers(); ++worker) Add(worker, task);
  }

  // Whether every worker may read `values` without waiting.
  bool AllVisible(const std::vector<int>& values) const {
    return std::all_of(values.begin(), values.end(), [&](int value) {
      const Location at = store_[value].at;
      return computed_[value] &&
             (at.space != Space::kShared || at.offset < visible_floats_);
    });
  }

  // Makes all that has been pooled so far visible. Between announcing its part
  // and waiting for the others, a worker runs a later product if there is one
  // that needs none of it, as a recurrent product does not.
  void Meet(int next_node) {
    const Location first = {Space::kShared, visible_floats_};
    const size_t end = store_.size(Space::kShared);
    AddToAll([](const Frame& frame) { frame.lock->Produce(frame.worker); });
    for (int n = next_node; n < std::min(next_node + kLookAhead, NodeCount());
         ++n) {
      const Node& node = graph_.nodes[n];
      if (!planned_[n] && std::holds_alternative<Linear>(node.operation) &&
          AllVisible(node.inputs)) {
        // A peer that is asleep must not stay so for that long.
        AddToAll(
            [](const Frame& frame) { frame.lock->WakePeers(frame.worker); });
        PlanNode(n);
        break;
      }
    }
    AddToAll([=](const Frame& frame) {
      frame.lock->Consume(frame.worker);
      PrefetchToRead(frame[first], (end - first.offset) * sizeof(float));
    });
    visible_floats_ = end;
  }

  void PlanNode(int n) {
    const Node& node = graph_.nodes[node_ = n];
    std::visit([&](const auto& operation) { PlanOperation(node, operation); },
               node.operation);
    MarkPlanned(n);
    for (const int value : node.inputs) store_.DoneReading(value);
  }

  void MarkPlanned(int n) {
    planned_[n] = true;
    for (const int value : graph_.nodes[n].outputs) computed_[value] = true;
  }

  Space OutputSpace() const {
    return sharings_[node_].pooled() ? Space::kShared : Space::kPrivate;
  }

  // Plans a node that is not shared and has one output. If its inputs are all
  // constant, it runs now and not at every step.
  template <typename MakeTask>
  void PlanWhole(const Node& node, MakeTask make_task) {
    const bool constant = std::all_of(
        node.inputs.begin(), node.inputs.end(),
        [&](int value) { return store_[value].at.space == Space::kConstant; });
    const int output = node.outputs[0];
    store_.Allocate(output, constant ? Space::kConstant : Space::kPrivate);
    const Task task = make_task(store_[output]);
    if (!constant) return AddToAll(task);
    plan_.constants.resize(store_.size(Space::kConstant));
    Frame frame;
    frame.start(Space::kConstant) = plan_.constants.data();
    task(frame);
  }

  void PlanOperation(const Node& node, const Linear& linear) {
    int output = node.outputs[0];
    std::optional<Unary> activation;
    if (const int next = sole_readers_[output]; next >= 0) {
      if (const auto* unary =
              std::get_if<Unary>(&graph_.nodes[next].operation)) {
        activation = *unary;
        output = graph_.nodes[next].outputs[0];
        MarkPlanned(next);
      }
    }
    const Location to = store_.Allocate(output, OutputSpace());
    std::shared_ptr<const LinearTask> task;
    for (int worker = 0; worker < plan_.workers(); ++worker) {
      std::vector<Range> rows =
          sharings_[node_].RangesOf(worker, linear.matrix.weights.rows);
      if (rows.empty()) continue;
      // Workers that each do the whole product read one copy of its weights.
      if (task == nullptr || !sharings_[node_].points.empty()) {
        task = std::make_shared<LinearTask>(linear, std::move(rows), activation,
                                            store_[node.inputs[0]].at, to,
                                            kernels_);
      }
      plan_.quantized_size =
          std::max(plan_.quantized_size, task->quantized_size());

      Add(worker, [task](const Frame& frame) { task->Run(frame); });
    }
  }

  void PlanOperation(const Node& node, const Constant& constant) {
    PlanWhole(node, [&](Placed out) {
      return [&constant, out](const Frame& frame) {
        std::copy_n(constant.values.data(), out.size, frame[out.at]);
      };
    });
  }

  void PlanOperation(const Node& node, const Gather& gather) {
    std::vector<int64_t> starts = {0};
    for (const int value : node.inputs)
      starts.push_back(starts.back() + store_[value].size);
    const auto input_of = [&](int32_t index) {
      return std::upper_bound(starts.begin(), starts.end(), index) -
             starts.begin() - 1;
    };
    std::vector<Location> sources;
    sources.reserve(gather.indices.size());
    for (const int32_t index : gather.indices) {
      const ptrdiff_t i = input_of(index);
      sources.push_back(
          i < 0 ? zero_ : store_[node.inputs[i]].at + (index - starts[i]));
    }
    // A slice of one input needs no copy.
    const auto [low, high] =
        std::minmax_element(gather.indices.begin(), gather.indices.end());
    if (const ptrdiff_t i = input_of(*low);
        i >= 0 && i == input_of(*high) &&
        RunLength(sources, 1) == sources.size()) {
      return store_.Alias(node.outputs[0], node.inputs[i], *low - starts[i]);
    }
    PlanWhole(node, [&](Placed out) {
      return [task = std::make_shared<GatherTask>(sources, out.at)](
                 const Frame& frame) { task->Run(frame); };
    });
  }

  void PlanOperation(const Node& node, Unary unary) {
    const UnaryKernel kernel = kernels_.unary[static_cast<int>(unary.function)];
    const Location in = store_[node.inputs[0]].at;
    PlanWhole(node, [&](Placed out) {
      return [=](const Frame& frame) {
        kernel(frame[in], out.size, unary.alpha, unary.beta, frame[out.at]);
      };
    });
  }

  void PlanOperation(const Node& node, Binary binary) {
    const BinaryKernel kernel =
        kernels_.binary[static_cast<int>(binary.function)];
    const Placed a = store_[node.inputs[0]];
    const Placed b = store_[node.inputs[1]];
    PlanWhole(node, [&](Placed out) {
      return [=](const Frame& frame) {
        kernel({frame[a.at], a.size == 1}, {frame[b.at], b.size == 1}, out.size,
               frame[out.at]);
      };
    });
  }

  void PlanOperation(const Node& node, Reduce reduce) {
    const ReduceKernel kernel =
        kernels_.reduce[static_cast<int>(reduce.function)];
    const Placed in = store_[node.inputs[0]];
    PlanWhole(node, [&](Placed out) {
      return [=, run = in.size / out.size](const Frame& frame) {
        kernel(frame[in.at], run, out.size, frame[out.at]);
      };
    });
  }

  void PlanOperation(const Node& node, Sample /*sample*/) {
    const auto kernel = kernels_.sample;
    const Placed logits = store_[node.inputs[0]];
    const Location uniforms = store_[node.inputs[1]].at;
    const Location scratch = store_.Reserve(Space::kPrivate, logits.size);
    const Location out = store_.Allocate(node.outputs[0], Space::kPrivate);
    const int count = store_[node.outputs[0]].size;
    AddToAll([=](const Frame& frame) {
      kernel(frame[logits.at], frame[uniforms], logits.size / count, count,
             frame[scratch], frame[out]);
    });
  }

  void PlanOperation(const Node& node, Select /*select*/) {
    const Placed values = store_[node.inputs[0]];
    const Location indices = store_[node.inputs[1]].at;
    PlanWhole(node, [&](Placed out) {
      return [=, run = values.size / out.size](const Frame& frame) {
        for (int i = 0; i < out.size; ++i) {
          const float index = frame[indices][i];
          frame[out.at][i] =
              index >= 0 && index < static_cast<float>(run)
                  ? frame[values.at][i * run + static_cast<int>(index)]
                  : NAN;
        }
      };
    });
  }

  void PlanOperation(const Node& node, GruCell /*cell*/) {
    PlanCell(node, cells_.gru);
  }

  void PlanOperation(const Node& node, LstmCell /*cell*/) {
    PlanCell(node, cells_.lstm);
  }

  void PlanCell(const Node& node, CellKernel kernel) {
    for (const int value : node.outputs) store_.Allocate(value, OutputSpace());
    const Location x = store_[node.inputs[0]].at;
    const Location h = store_[node.inputs[1]].at;
    const Placed state = store_[node.inputs[2]];
    const Location hidden = store_[node.outputs.front()].at;
    const Location cell = store_[node.outputs.back()].at;
    for (int worker = 0; worker < plan_.workers(); ++worker) {
      for (const Range units : sharings_[node_].RangesOf(worker, state.size)) {
        Add(worker, [=](const Frame& frame) {
          kernel({units.begin, units.end, state.size, frame[x], frame[h],
                  frame[state.at], frame[hidden], frame[cell]});
        });
      }
    }
  }

  // Where `value` is, after copying it if updating the state would change it.
  Placed OutsideState(int value) {
    const Placed placed = store_[value];
    if (placed.at.space != Space::kPrivate ||
        placed.at.offset >= plan_.initial_state.size())
      return placed;
    return MoveToOwnBuffer(value);
  }

  // The caller's output buffer may also be its input buffer, so nothing is left
  // there to be read while the outputs are written.
  Placed PlaceOutput(int value) {
    return store_[value].at.space == Space::kInput ? MoveToOwnBuffer(value)
                                                   : OutsideState(value);
  }

  Placed MoveToOwnBuffer(int value) {
    const Placed from = store_[value];
    AddToAll(CopyTask(from, store_.Allocate(value, Space::kPrivate)));
    return store_[value];
  }

  void PlanStateUpdates() {
    // One state may become another, as in a delay line.
    for (const State& state : graph_.states) OutsideState(state.next);
    Location to = {Space::kPrivate, 0};
    for (const State& state : graph_.states) {
      if (!AllVisible({state.next})) Meet(NodeCount());
      AddToAll(CopyTask(store_[state.next], to));
      to = to + state.initial.size();
    }
  }

  Plan& plan_;
  const Graph& graph_;
  const KernelTable& kernels_;
  const CellKernels cells_;
  const std::vector<Sharing> sharings_;
  const std::vector<int> sole_readers_;
  ValueStore store_;
  const Location zero_;
  std::vector<bool> planned_;   // By node.
  std::vector<bool> computed_;  // By value.
  int node_ = Plan::kNoNode;    // The one being planned.
  size_t visible_floats_ = 0;   // Shared ones that all have waited for.
};

}  // namespace

Plan MakePlan(std::shared_ptr<const Graph> graph, const PlanOptions& options,
              const KernelTable& kernels) {
  const ScopedFloatMode mode;  // Planning computes too.
  Plan plan;
  plan.graph = std::move(graph);
  plan.kernels = &kernels;
  plan.tasks.resize(options.workers);
  plan.alternate_sweeps = OneProductDominates(*plan.graph);
  Planner(options, plan).PlanGraph();
  return plan;
}

}  // namespace sparse_matmul::internal
