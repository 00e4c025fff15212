#include "layers/model/precision/hazards.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <variant>

#include "layers/files/little_endian.h"

namespace sparse_matmul::internal {
namespace {

// A sum of this many values follows their largest, as a norm does.
constexpr int kLongRun = 16;

// A row with more weights than this blends its inputs' units.
constexpr int kFewWeights = 4;

template <typename Kind>
const Kind* As(const Node& node) {
  return std::get_if<Kind>(&node.operation);
}

template <typename Kind, typename... Functions>
bool Computes(const Node& node, Functions... functions) {
  const Kind* kind = As<Kind>(node);
  return kind != nullptr && ((kind->function == functions) || ...);
}

bool IsCell(const Node& node) {
  return As<GruCell>(node) != nullptr || As<LstmCell>(node) != nullptr ||
         As<Scan>(node) != nullptr;
}

template <typename Predicate>
size_t CountWeights(const Linear& linear, Predicate predicate) {
  const std::vector<uint8_t>& values = linear.matrix.weights.values;
  size_t count = 0;
  for (size_t i = 0; i < values.size() / sizeof(float); ++i)
    count += predicate(LoadLittleEndian<float>(values.data(), i)) ? 1 : 0;
  return count;
}

// Walks from each hazard back towards the inputs.
class HazardFinder {
 public:
  explicit HazardFinder(const Graph& graph)
      : graph_(graph),
        sources_(graph.value_sizes.size()),
        states_(sources_.size()),
        seen_(sources_.size()),
        hazards_(sources_.size()),
        raw_(FindRawValues(graph)),
        filtered_(sources_.size()) {
    for (const Port& port : graph.inputs) filtered_[port.value] = true;
    for (const State& state : graph.states) {
      states_[state.previous] = &state;
      filtered_[state.previous] = raw_[state.previous];
    }
    for (const Node& node : graph.nodes) {
      for (const int value : node.outputs) sources_[value] = &node;
      filtered_[node.outputs[0]] =
          IsLinear(node) &&
          std::all_of(node.inputs.begin(), node.inputs.end(), [&](int value) {
            return filtered_[value] || ConstantAt(value) != nullptr;
          });
    }
  }

  std::vector<Hazard> Find() && {
    for (const Node& node : graph_.nodes) Seed(node);
    for (const Port& port : graph_.outputs) SeedSum(port.value);
    while (!pending_.empty()) {
      const Trail trail = pending_.back();
      pending_.pop_back();
      Follow(trail);
    }
    return std::move(hazards_);
  }

 private:
  struct Trail {
    int value;
    Hazard hazard;
    // It has crossed a matrix that blends its inputs. From there only linear
    // operations keep a small result apart from the large ones.
    bool blended = false;
  };

  void Add(Trail trail) {
    const unsigned bit =
        1U << (2 * static_cast<int>(trail.hazard) + (trail.blended ? 1 : 0));
    if (trail.hazard == Hazard::kNone || (seen_[trail.value] & bit) != 0)
      return;
    if (seen_[trail.value] == 0) hazards_[trail.value] = trail.hazard;
    seen_[trail.value] |= bit;
    pending_.push_back(trail);
  }

  const Constant* ConstantAt(int value) const {
    return sources_[value] != nullptr ? As<Constant>(*sources_[value])
                                      : nullptr;
  }

  bool IsInfinite(int value) const {
    const Constant* constant = ConstantAt(value);
    return constant != nullptr &&
           std::all_of(constant->values.begin(), constant->values.end(),
                       [](float number) { return std::isinf(number); });
  }

  // The least power to which `node` raises its first input, if that is known.
  std::optional<float> ExponentOf(const Node& node) const {
    if (Computes<Unary>(node, UnaryFunction::kSqrt)) return 0.5F;
    if (Computes<Binary>(node, BinaryFunction::kMultiply) &&
        node.inputs[0] == node.inputs[1])
      return 2;
    if (!Computes<Binary>(node, BinaryFunction::kPower)) return std::nullopt;
    const Constant* powers = ConstantAt(node.inputs[1]);
    if (powers == nullptr) return 0;
    return *std::min_element(powers->values.begin(), powers->values.end());
  }

  void Seed(const Node& node) {
    const std::vector<int>& in = node.inputs;
    if (const float power = ExponentOf(node).value_or(1); power < 1) {
      Add({in[0], power < 0      ? Hazard::kDivision
                  : power < 0.5F ? Hazard::kHigherRoot
                                 : Hazard::kSquareRoot});
    }
    if (Computes<Unary>(node, UnaryFunction::kLog))
      Add({in[0], Hazard::kLogarithm});
    if (Computes<Binary>(node, BinaryFunction::kSubtract)) {
      SeedCancellation(node);
      // So may two filters of the inputs cancel, as in a null between
      // microphones.
      if (filtered_[in[0]] && filtered_[in[1]] &&
          graph_.value_sizes[in[0]] == graph_.value_sizes[in[1]]) {
        for (const int value : in) Add({value, Hazard::kCancellation});
      }
    }
    if (Computes<Binary>(node, BinaryFunction::kDivide))
      Add({in[1], Hazard::kDivision});
    if (Computes<Unary>(node, UnaryFunction::kTruncate) ||
        As<Sample>(node) != nullptr)
      Add({in[0], Hazard::kDecision});
    if (As<Select>(node) != nullptr) Add({in[1], Hazard::kDecision});
    // Rounding does not change a test for NaN or infinity.
    if (Computes<Binary>(node, BinaryFunction::kLess,
                         BinaryFunction::kLessOrEqual,
                         BinaryFunction::kEqual) &&
        in[0] != in[1] && !IsInfinite(in[0]) && !IsInfinite(in[1])) {
      for (const int value : in) Add({value, Hazard::kDecision});
    }
  }

  // An estimate that is taken from an input, as an echo or a reconstruction is,
  // leaves its whole error in what little remains.
  void SeedCancellation(const Node& node) {
    const int a = node.inputs[0];
    const int b = node.inputs[1];
    if (raw_[a] != raw_[b] && graph_.value_sizes[a] == graph_.value_sizes[b])
      Add({raw_[a] ? b : a, Hazard::kCancellation});
  }

  // A sum may hide such a difference in the signs of its weights. Most inner
  // sums are harmless skip connections, so only an output's counts.
  void SeedSum(int value) {
    const Node* source = sources_[value];
    while (source != nullptr && As<Gather>(*source) != nullptr &&
           source->inputs.size() == 1)
      source = sources_[source->inputs[0]];
    if (source != nullptr && Computes<Binary>(*source, BinaryFunction::kAdd))
      SeedCancellation(*source);
  }

  bool IsLinear(const Node& node) const {
    if (Computes<Binary>(node, BinaryFunction::kMultiply,
                         BinaryFunction::kDivide)) {
      return ConstantAt(node.inputs[0]) != nullptr ||
             ConstantAt(node.inputs[1]) != nullptr;
    }
    return As<Linear>(node) != nullptr || As<Gather>(node) != nullptr ||
           As<Dft>(node) != nullptr || As<Depthwise>(node) != nullptr ||
           Computes<Binary>(node, BinaryFunction::kAdd,
                            BinaryFunction::kSubtract);
  }

  // Changes `trail` to what it is at the inputs of `node`.
  void Cross(const Node& node, Trail& trail) const {
    if (trail.hazard == Hazard::kDecision ||
        trail.hazard == Hazard::kCancellation)
      return;
    // A band's energy is a long sum too, and may be far below the others'.
    const bool is_band = trail.hazard == Hazard::kLogarithm &&
                         As<Reduce>(node) != nullptr &&
                         graph_.value_sizes[node.outputs[0]] > 1;
    // These turn a small error into a small share of their result.
    const bool is_exponential =
        Computes<Unary>(node, UnaryFunction::kExp, UnaryFunction::kSoftplus);
    if ((AbsorbsErrors(graph_, node) && !is_band) || is_exponential ||
        (trail.blended && !IsLinear(node))) {
      trail.hazard = Hazard::kNone;
    } else if (const auto* linear = As<Linear>(node)) {
      // A bank of filters on a spectrum has no negative weights.
      trail.blended |= CountWeights(*linear, [](float w) { return w < 0; }) > 0;
    } else if (trail.hazard == Hazard::kSquareRoot) {
      const float power = ExponentOf(node).value_or(1);
      if (power >= 2) trail.hazard = Hazard::kNone;
      if (power < 1) trail.hazard = Hazard::kHigherRoot;
    }
  }

  void Follow(Trail trail) {
    if (const State* state = states_[trail.value])
      Add({state->next, trail.hazard, trail.blended});
    const Node* source = sources_[trail.value];
    if (source == nullptr) return;
    Cross(*source, trail);
    for (const int value : source->inputs)
      Add({value, trail.hazard, trail.blended});
  }

  const Graph& graph_;
  // By value.
  std::vector<const Node*> sources_;
  std::vector<const State*> states_;
  std::vector<unsigned> seen_;  // A bit for each kind of trail.
  std::vector<Hazard> hazards_;
  const std::vector<bool> raw_;
  std::vector<bool> filtered_;  // A linear function of the inputs.

  std::vector<Trail> pending_;
};

bool KeepsUnits(const Graph& graph, const Node& node) {
  if (const auto* linear = As<Linear>(node)) {
    return CountWeights(*linear, [](float w) { return w != 0; }) <=
           size_t{kFewWeights} * linear->matrix.weights.rows;
  }
  return !AbsorbsErrors(graph, node) &&
         !Computes<Unary>(node, UnaryFunction::kLog);
}

}  // namespace

std::vector<Hazard> FindHazards(const Graph& graph) {
  return HazardFinder(graph).Find();
}

std::vector<bool> FindRawValues(const Graph& graph) {
  std::vector<std::vector<int>> heirs(graph.value_sizes.size());
  for (const State& state : graph.states)
    heirs[state.next].push_back(state.previous);
  for (const Node& node : graph.nodes) {
    if (!KeepsUnits(graph, node)) continue;
    for (const int value : node.inputs) heirs[value].push_back(node.outputs[0]);
  }
  std::vector<bool> raw(heirs.size());
  std::vector<int> pending;
  pending.reserve(graph.inputs.size());
  for (const Port& port : graph.inputs) pending.push_back(port.value);
  while (!pending.empty()) {
    const int value = pending.back();
    pending.pop_back();
    if (raw[value]) continue;
    raw[value] = true;
    pending.insert(pending.end(), heirs[value].begin(), heirs[value].end());
  }
  return raw;
}

bool MayBeWaveform(const Graph& graph, const Port& output) {
  constexpr int kMostChannels = 2;
  const int size = graph.value_sizes[output.value];
  const auto is_as_long = [&](const Port& input) {
    return graph.value_sizes[input.value] == size;
  };
  if (size > kMostChannels &&
      std::none_of(graph.inputs.begin(), graph.inputs.end(), is_as_long))
    return false;
  // Probabilities and masks matter for their level. A quantised file clips
  // them.
  int value = output.value;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->outputs[0] != value) continue;
    const bool passes_on = As<Gather>(*node) != nullptr ||
                           Computes<Unary>(*node, UnaryFunction::kClip);
    if (!passes_on || node->inputs.empty()) {
      return !Computes<Unary>(*node, UnaryFunction::kSigmoid,
                              UnaryFunction::kRelu, UnaryFunction::kExp,
                              UnaryFunction::kSoftplus) &&
             !Computes<Binary>(*node, BinaryFunction::kDivide);
    }
    value = node->inputs[0];
  }
  return true;
}

bool AbsorbsErrors(const Graph& graph, const Node& node) {
  if (As<Reduce>(node) != nullptr) {
    return graph.value_sizes[node.inputs[0]] >=
           int64_t{kLongRun} * graph.value_sizes[node.outputs[0]];
  }
  if (const auto* contract = As<Contract>(node))
    return contract->depth >= kLongRun;
  return IsCell(node) ||
         Computes<Unary>(node, UnaryFunction::kSigmoid, UnaryFunction::kTanh);
}

}  // namespace sparse_matmul::internal
