#include "tools/import/front/passes/keep_states_finite.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <limits>
#include <utility>
#include <variant>
#include <vector>

#include "layers/model/ops/operations.h"
#include "tools/import/front/passes/graph_edits.h"

namespace sparse_matmul::internal::importer {
namespace {

// A set of the three numbers that are not finite.
using Kinds = int;
constexpr Kinds kNegative = 1;
constexpr Kinds kPositive = 2;
constexpr Kinds kInfinite = kNegative | kPositive;
constexpr Kinds kNan = 4;
constexpr Kinds kAll = kInfinite | kNan;

struct StandIn {
  Kinds kind;
  float meant;
  float stored;  // Not the largest float, which models use themselves.
};

constexpr StandIn kStandIns[] = {
    {kNegative, -std::numeric_limits<float>::infinity(), -3.39e38F},
    {kPositive, std::numeric_limits<float>::infinity(), 3.39e38F},
    {kNan, std::numeric_limits<float>::quiet_NaN(), 3.38e38F}};

Kinds KindOf(float x) {
  if (std::isnan(x)) return kNan;
  if (std::isfinite(x)) return 0;
  return x < 0 ? kNegative : kPositive;
}

Kinds KindsIn(const std::vector<float>& numbers) {
  Kinds kinds = 0;
  for (const float x : numbers) kinds |= KindOf(x);
  return kinds;
}

Kinds Negated(Kinds kinds) {
  return (kinds & kNan) | (kinds & kNegative) << 1 | (kinds & kPositive) >> 1;
}

bool AllPositive(const std::vector<float>& numbers) {
  return std::all_of(numbers.begin(), numbers.end(),
                     [](float x) { return x > 0; });
}

// Whether it sums many inputs with either sign, which makes NaN of infinity.
bool IsProduct(const Operation& operation) {
  return std::holds_alternative<Linear>(operation) ||
         std::holds_alternative<Depthwise>(operation) ||
         std::holds_alternative<Contract>(operation) ||
         std::holds_alternative<Dft>(operation);
}

bool IsCell(const Operation& operation) {
  return std::holds_alternative<GruCell>(operation) ||
         std::holds_alternative<LstmCell>(operation) ||
         std::holds_alternative<Scan>(operation);
}

// Whether a node's results are kept above zero in one of the ways that a
// divisor or a logarithm's input usually is, given the same of its inputs.
bool HasFloor(const Node& node, const std::vector<bool>& floored) {
  const auto has = [&](int input) { return floored[input]; };
  const Operation& operation = node.operation;
  const bool all = std::all_of(node.inputs.begin(), node.inputs.end(), has);
  if (const auto* constant = std::get_if<Constant>(&operation))
    return AllPositive(constant->values);
  if (const auto* linear = std::get_if<Linear>(&operation))
    return AllPositive(linear->bias);
  if (const auto* gather = std::get_if<Gather>(&operation)) {
    return all && std::find(gather->indices.begin(), gather->indices.end(),
                            Gather::kZero) == gather->indices.end();
  }
  if (const auto* unary = std::get_if<Unary>(&operation)) {
    return unary->function == UnaryFunction::kExp ||
           (unary->function == UnaryFunction::kSqrt && all) ||
           (unary->function == UnaryFunction::kClip && unary->alpha > 0);
  }
  if (const auto* binary = std::get_if<Binary>(&operation)) {
    if (binary->function == BinaryFunction::kAdd ||
        binary->function == BinaryFunction::kMax)
      return has(node.inputs[0]) || has(node.inputs[1]);
    return binary->function == BinaryFunction::kMultiply && all;
  }
  return std::holds_alternative<Reduce>(operation) && all;
}

// Adds `more` to `kinds`, and returns whether that changed it.
bool Grow(Kinds& kinds, Kinds more) {
  return std::exchange(kinds, kinds | more) != (kinds | more);
}

// Finds what each value may hold for an ordinary reason, and what its readers
// make finite again. Overflow is no such reason.
class Flow {
 public:
  explicit Flow(const Graph& graph)
      : floored_(graph.value_sizes.size()),
        never_zero_(graph.value_sizes.size()),
        held_(graph.value_sizes.size()),
        made_finite_(graph.value_sizes.size()) {
    for (const Node& node : graph.nodes) {
      floored_[node.outputs[0]] = HasFloor(node, floored_);
      if (const auto* constant = std::get_if<Constant>(&node.operation)) {
        never_zero_[node.outputs[0]] =
            std::count(constant->values.begin(), constant->values.end(), 0) ==
            0;
      }
    }
    for (const State& state : graph.states)
      held_[state.previous] = KindsIn(state.initial);
    for (bool grew = true; grew;) {
      for (const Node& node : graph.nodes) held_[node.outputs[0]] = Held(node);
      for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend();
           ++node) {
        const Kinds made_finite = MadeFinite(*node);
        for (const int input : node->inputs) made_finite_[input] |= made_finite;
      }
      grew = false;
      for (const State& state : graph.states) {
        grew |= Grow(held_[state.previous], held_[state.next]);
        grew |= Grow(made_finite_[state.next], made_finite_[state.previous]);
      }
    }
  }

  Kinds MeantFor(const State& state) const {
    const Kinds kinds = held_[state.previous] & made_finite_[state.previous];
    // What gives NaN may give infinity too, as a product does.
    return (kinds & kNan) != 0 ? kAll : kinds | KindsIn(state.initial);
  }

 private:
  Kinds Held(const Node& node) const {
    const Operation& operation = node.operation;
    if (const auto* constant = std::get_if<Constant>(&operation))
      return KindsIn(constant->values);
    if (const auto* unary = std::get_if<Unary>(&operation))
      return Held(unary->function, node.inputs[0]);
    if (const auto* binary = std::get_if<Binary>(&operation))
      return Held(binary->function, node.inputs[0], node.inputs[1]);
    Kinds kinds = 0;
    for (const int input : node.inputs) kinds |= held_[input];
    if (IsProduct(operation)) return kinds != 0 ? kNan : 0;
    // A cell never recovers from NaN, so that is always to be reported.
    return IsCell(operation) ? 0 : kinds;
  }

  Kinds Held(UnaryFunction function, int x) const {
    switch (function) {
      case UnaryFunction::kLog:
        return held_[x] | (floored_[x] ? 0 : kNegative | kNan);
      case UnaryFunction::kSqrt:
        return held_[x] | (floored_[x] ? 0 : kNan);
      case UnaryFunction::kAbs:
        return (held_[x] | Negated(held_[x])) & ~kNegative;
      case UnaryFunction::kLeakyRelu:
      case UnaryFunction::kTruncate:
        return held_[x];
      case UnaryFunction::kRelu:
      case UnaryFunction::kElu:
      case UnaryFunction::kSoftplus:
      case UnaryFunction::kExp:
        return held_[x] & ~kNegative;
      case UnaryFunction::kSin:
      case UnaryFunction::kCos:
        return held_[x] != 0 ? kNan : 0;
      default:
        return held_[x] & kNan;
    }
  }

  Kinds Held(BinaryFunction function, int a, int b) const {
    const Kinds either = held_[a] | held_[b];
    switch (function) {
      case BinaryFunction::kSubtract:
        return held_[a] | Negated(held_[b]);
      case BinaryFunction::kMultiply:
        return either | Negated(either);
      case BinaryFunction::kDivide:
        return either | Negated(either) |
               (floored_[b] || never_zero_[b] ? 0 : kAll);
      case BinaryFunction::kPower:
        return either | Negated(either) | kNan;
      default:
        return IsComparison(function) ? 0 : either;
    }
  }

  // What may be among the node's inputs, and yet not reach an output.
  Kinds MadeFinite(const Node& node) const {
    const Operation& operation = node.operation;
    if (IsCell(operation)) return 0;
    const Kinds later = made_finite_[node.outputs[0]];
    if (IsProduct(operation)) return (later & kNan) != 0 ? kAll : 0;
    if (std::holds_alternative<Gather>(operation)) return later;
    if (const auto* reduce = std::get_if<Reduce>(&operation))
      return later | (reduce->function >= Reduction::kMax ? kInfinite : 0);
    const auto* binary = std::get_if<Binary>(&operation);
    if (binary == nullptr) return later | kInfinite;
    if (IsComparison(binary->function))
      return node.inputs[0] == node.inputs[1] ? kAll : kInfinite;
    return later |
           (binary->function > BinaryFunction::kMultiply ? kInfinite : 0);
  }

  // All by value.
  std::vector<bool> floored_;
  std::vector<bool> never_zero_;
  std::vector<Kinds> held_;
  std::vector<Kinds> made_finite_;
};

// Adds the nodes that exchange a number with its stand-in.
class Exchanger {
 public:
  Exchanger(Graph& graph, State& state) : graph_(graph), state_(state) {}

  // To `first` go those that must run before the graph's own.
  void Exchange(const StandIn& stand_in, std::vector<Node>& first) {
    const int meant = Add(Constant{{stand_in.meant}}, {}, 1, first);
    const int stored = Add(Constant{{stand_in.stored}}, {}, 1, first);
    const int size = graph_.value_sizes[state_.previous];
    const Binary equal{BinaryFunction::kEqual};

    const int read = std::exchange(state_.previous, AddValue(size, graph_));
    const int found = Add(equal, {state_.previous, stored}, size, first);
    first.push_back(
        {state_.name, {found, meant, state_.previous}, {read}, Where{}});

    const int next = state_.next;
    const bool nan = stand_in.kind == kNan;
    const int same = Add(equal, {next, nan ? next : meant}, size, graph_.nodes);
    state_.next = Add(Where{}, {same, nan ? next : stored, nan ? stored : next},
                      size, graph_.nodes);

    for (float& x : state_.initial) {
      if (KindOf(x) == stand_in.kind) x = stand_in.stored;
    }
  }

 private:
  int Add(Operation operation, std::vector<int> inputs, int size,
          std::vector<Node>& nodes) {
    const int output = AddValue(size, graph_);
    nodes.push_back(
        {state_.name, std::move(inputs), {output}, std::move(operation)});
    return output;
  }

  Graph& graph_;
  State& state_;
};

}  // namespace

void KeepStatesFinite(Graph& graph) {
  std::vector<Kinds> meant;
  {
    const Flow flow(graph);
    for (const State& state : graph.states)
      meant.push_back(flow.MeantFor(state));
  }
  std::vector<std::vector<Node>> openings;
  for (size_t i = 0; i < meant.size(); ++i) {
    for (const StandIn& stand_in : kStandIns) {
      if ((meant[i] & stand_in.kind) == 0) continue;
      Exchanger(graph, graph.states[i])
          .Exchange(stand_in, openings.emplace_back());
    }
  }
  // The last to be stored is the first to be read back.
  std::vector<Node> nodes;
  for (auto some = openings.rbegin(); some != openings.rend(); ++some)
    std::move(some->begin(), some->end(), std::back_inserter(nodes));
  std::move(graph.nodes.begin(), graph.nodes.end(), std::back_inserter(nodes));
  graph.nodes = std::move(nodes);
}

}  // namespace sparse_matmul::internal::importer
