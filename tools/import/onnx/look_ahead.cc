#include "tools/import/onnx/look_ahead.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "layers/limits.h"
#include "tools/import/onnx/call.h"
#include "tools/import/onnx/emitter.h"
#include "tools/import/onnx/operators.h"
#include "tools/import/onnx/shape_rules.h"
#include "tools/import/onnx/tensor.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

// Enough elements for any list of sizes, axes or pads.
constexpr int64_t kSmall = int64_t{4} * kMaxOnnxRank;

// For this many visits, loops are followed turn by turn with their counters.
constexpr int64_t kExactVisits = int64_t{1} << 15;

// What holds of a tensor in every evaluation.
struct Outline {
  bool operator==(const Outline& other) const {
    return tensor.shape == other.tensor.shape &&
           tensor.elements() == other.tensor.elements() &&
           may_have_time == other.may_have_time;
  }

  Tensor tensor;  // Hollow, unless it is a small constant.
  bool may_have_time = false;
};

// Nothing stands for a tensor whose shape is not known.
using Outlines = std::vector<std::optional<Outline>>;

Outline Hollow(const Shape& shape, bool may_have_time = false) {
  return {{shape, {}}, may_have_time};
}

Outline OutlineOf(const Tensor& x) {
  return x.size() <= kSmall && x.is_constant() ? Outline{x} : Hollow(x.shape);
}

Outline Integer(int64_t number) {
  Tensor x({}, {Element::Integer(number)});
  x.integral = true;
  x.integer_type = kInt64;
  return {x};
}

std::optional<double> NumberIn(const std::optional<Outline>& x) {
  if (!x || x->tensor.size() != 1) return std::nullopt;
  return x->tensor.elements()[0].number();
}

// The operators that never read the elements of their first input.
bool NeedsOnlyShape(const std::string& type) {
  return type == "Flatten" || type == "Reshape" || type == "Shape" ||
         type == "Size" || type == "Squeeze" || type == "Unsqueeze";
}

struct Scope {
  std::optional<Outline> Find(const std::string& name) const {
    for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
      const auto found = scope->outlines.find(name);
      if (found != scope->outlines.end()) return found->second;
    }
    return std::nullopt;
  }

  const Scope* outer = nullptr;
  std::unordered_map<std::string, std::optional<Outline>> outlines;
};

// `ParseOnnxFile` bounds the depth to which graphs nest.
// NOLINTBEGIN(misc-no-recursion)
class Scout {
 public:
  explicit Scout(const OnnxFile& file) : file_(file) {}

  const Work& work() const { return work_; }

  // `scope` holds the graph's inputs.
  Outlines Walk(const FileGraph& graph, Scope scope) {
    for (const auto& [name, tensor] : graph.initializers) {
      scope.outlines.emplace(name, OutlineOf(tensor));
    }
    ++work_.visits;
    for (const FileNode& node : graph.nodes) {
      if (IsTooMuch()) return Outlines(graph.outputs.size());
      Outlines outputs = Visit(node, scope);
      outputs.resize(node.outputs.size());
      for (size_t i = 0; i < outputs.size(); ++i) {
        scope.outlines[node.outputs[i]] = std::move(outputs[i]);
      }
    }
    Outlines outputs;
    for (const std::string& name : graph.outputs) {
      outputs.push_back(scope.Find(name));
    }
    return outputs;
  }

 private:
  bool IsTooMuch() const {
    return !CheckWork(work_, file_).ok() || !emitter_.CheckLimits().ok();
  }

  Outlines Visit(const FileNode& node, const Scope& scope) {
    work_.visits += kVisitsOfNode;
    Outlines inputs(node.inputs.size());
    KnownInputs tensors(inputs.size());
    bool all_known = true;
    bool may_have_time = false;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (node.inputs[i].empty()) continue;
      const std::optional<Outline>& x = inputs[i] = scope.Find(node.inputs[i]);
      all_known = all_known && x.has_value();
      if (!x) continue;
      tensors[i] = &x->tensor;
      may_have_time = may_have_time || x->may_have_time;
      work_.reads += Count(x->tensor.shape);
    }
    const absl::StatusOr<const Operator*> op = FindOperator(node, {});
    if (!op.ok()) return {};
    if (node.type == "If") return VisitIf(node, inputs[0], scope);
    if (node.type == "Loop") return VisitLoop(node, std::move(inputs), scope);
    if (!all_known) return {};
    const auto no_graph = [](const FileGraph&, const std::vector<Tensor>&) {
      return absl::StatusOr<std::vector<Tensor>>();
    };
    Call call{node, file_.opset, tensors, emitter_, findings_, no_graph, {}};
    return VisitCall(**op, call, may_have_time);
  }

  Outlines VisitCall(const Operator& op, Call& call, bool may_have_time) {
    const std::optional<OutputShapes> foreseen =
        ForeseeShapes(call, may_have_time);
    int64_t elements = 0;
    if (foreseen) {
      for (const Shape& shape : foreseen->shapes) elements += Count(shape);
    }
    const auto read =
        call.inputs.begin() + (NeedsOnlyShape(call.node.type) ? 1 : 0);
    if (!may_have_time && elements <= kSmall &&
        std::none_of(read, call.inputs.end(), [](const Tensor* x) {
          return x != nullptr && IsHollow(*x);
        })) {
      return Compute(op, call);
    }
    if (!foreseen) return {};
    if (foreseen->are_new) work_.elements += elements;
    Outlines outputs;
    for (const Shape& shape : foreseen->shapes) {
      outputs.emplace_back(Hollow(shape, may_have_time));
    }
    return outputs;
  }

  Outlines Compute(const Operator& op, Call& call) {
    // Only now can the operator check its inputs' values.
    if (!FindOperator(call.node, call.inputs).ok() ||
        !RunOperator(op, call).ok()) {
      return {};
    }
    work_.elements += CountNewElements(call.outputs);
    Outlines outputs;
    for (const Tensor& y : call.outputs) outputs.emplace_back(OutlineOf(y));
    return outputs;
  }

  Outlines WalkInside(const Scope& outer, const FileGraph& graph,
                      const Outlines& inputs) {
    Scope scope{&outer, {}};
    for (size_t i = 0; i < inputs.size(); ++i) {
      scope.outlines[graph.inputs[i].name] = inputs[i];
    }
    return Walk(graph, std::move(scope));
  }

  Outlines VisitIf(const FileNode& node, const std::optional<Outline>& test,
                   const Scope& scope) {
    const std::optional<double> taken = NumberIn(test);
    if (!taken) return {};
    const auto& branch =
        node.Get(*taken != 0 ? "then_branch" : "else_branch").graph;
    return branch ? WalkInside(scope, *branch, {}) : Outlines();
  }

  // A body maps [turn, condition, carried...] to [condition, carried...,
  // collected...].
  Outlines VisitLoop(const FileNode& node, Outlines state, const Scope& scope) {
    const auto has = [&](size_t i) {
      return i < node.inputs.size() && !node.inputs[i].empty();
    };
    state.resize(std::max<size_t>(state.size(), 2));
    const std::optional<double> count = has(0) ? NumberIn(state[0]) : kMaxNodes;
    const auto& body = node.Get("body").graph;
    if (!count || !body || body->inputs.size() != state.size() ||
        body->outputs.size() + 1 < state.size()) {
      return {};
    }
    if (!has(1)) state[1] = Integer(1);
    const int64_t turns = std::min<int64_t>(ToInteger(*count), kMaxNodes);
    for (int64_t turn = 0; turn < turns; ++turn) {
      const std::optional<double> proceed = NumberIn(state[1]);
      if (!proceed || IsTooMuch()) return {};
      if (*proceed == 0) break;
      const bool exact = work_.visits < kExactVisits;
      state[0] = exact ? Integer(turn) : Hollow({});
      for (size_t i = 2; i < state.size() && !exact; ++i) {
        if (auto& x = state[i]) x = Hollow(x->tensor.shape, x->may_have_time);
      }
      const Work before = work_;
      const Outlines outputs = WalkInside(scope, *body, state);
      const size_t first = has(1) ? 1 : 2;
      if (!exact && !IsTooMuch() &&
          std::equal(state.begin() + first, state.end(),
                     outputs.begin() + (first - 1))) {
        RepeatSince(before, turns - turn - 1);
        break;
      }
      std::copy_n(outputs.begin() + (first - 1), state.size() - first,
                  state.begin() + first);
    }
    return {state.begin() + 2, state.end()};
  }

  // Counts the work since `start` that many more times.
  void RepeatSince(const Work& start, int64_t times) {
    work_.elements += (work_.elements - start.elements) * times;
    work_.reads += (work_.reads - start.reads) * times;
    work_.visits += (work_.visits - start.visits) * times;
  }

  const OnnxFile& file_;
  Work work_;
  // What operators leave in these is thrown away.
  Emitter emitter_;
  Findings findings_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Work LookAhead(const OnnxFile& file, const Inputs& inputs) {
  // The shapes in such a file are larger than those of a step.
  if (inputs.traced_length > 1) return {};
  Scope scope;
  for (const auto& [name, tensor] : inputs.constants) {
    scope.outlines[name] = OutlineOf(tensor);
  }
  for (const StepInput& input : inputs.variables) {
    scope.outlines[input.name] =
        Hollow(input.shape, !input.open_axes.empty() || input.time_axis);
  }
  Scout scout(file);
  scout.Walk(file.graph, std::move(scope));
  return scout.work();
}

}  // namespace sparse_matmul::internal::onnx_import
