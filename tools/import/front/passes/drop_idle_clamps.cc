#include "tools/import/front/passes/drop_idle_clamps.h"

#include <algorithm>
#include <numeric>
#include <variant>
#include <vector>

#include "tools/import/front/passes/graph_edits.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {
namespace {

using Ranges = std::vector<Interval>;  // By value.

Interval Hull(Interval a, Interval b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

Interval HullOf(const std::vector<float>& numbers) {
  Interval range = {numbers[0], numbers[0]};
  for (const float number : numbers) range = Hull(range, {number, number});
  return range;
}

Interval Clipped(Interval range, const Unary& clip) {
  return {std::clamp(range.low, clip.alpha, clip.beta),
          std::clamp(range.high, clip.alpha, clip.beta)};
}

Unary* AsClip(Node* node) {
  auto* unary =
      node != nullptr ? std::get_if<Unary>(&node->operation) : nullptr;
  return unary != nullptr && unary->function == UnaryFunction::kClip ? unary
                                                                     : nullptr;
}

Interval RangeOfUnary(const Unary& unary, Interval input) {
  switch (unary.function) {
    case UnaryFunction::kClip:
      return Clipped(input, unary);
    case UnaryFunction::kRelu:
      return {std::max(input.low, 0.0F), std::max(input.high, 0.0F)};
    case UnaryFunction::kSigmoid:
      return {0, 1};
    case UnaryFunction::kTanh:
      return {-1, 1};
    default:
      return {};
  }
}

// Of its first output.
Interval RangeOfNode(const Node& node, const Ranges& ranges) {
  if (const auto* unary = std::get_if<Unary>(&node.operation))
    return RangeOfUnary(*unary, ranges[node.inputs[0]]);
  if (const auto* constant = std::get_if<Constant>(&node.operation))
    return HullOf(constant->values);
  if (!std::holds_alternative<Gather>(node.operation)) return {};
  // It may add zeros, which every quantised range holds.
  Interval range = {0, 0};
  for (const int input : node.inputs) range = Hull(range, ranges[input]);
  return range;
}

// Each state's range grows from its initial numbers until none does.
Ranges FindRanges(const Graph& graph) {
  constexpr int kMostRounds = 16;
  Ranges ranges(graph.value_sizes.size());
  for (const State& state : graph.states)
    ranges[state.previous] = HullOf(state.initial);
  bool grew = true;
  for (int round = 0; grew; ++round) {
    for (const Node& node : graph.nodes)
      ranges[node.outputs[0]] = RangeOfNode(node, ranges);
    grew = false;
    for (const State& state : graph.states) {
      Interval& range = ranges[state.previous];
      const Interval wider =
          round < kMostRounds ? Hull(range, ranges[state.next]) : Interval();
      grew = grew || !(wider == range);
      range = wider;
    }
  }
  return ranges;
}

}  // namespace

void DropIdleClamps(Graph& graph) {
  const Ranges ranges = FindRanges(graph);
  const std::vector<Node*> sources = NodesByOutput(graph);
  std::vector<int> same_as(ranges.size());
  std::iota(same_as.begin(), same_as.end(), 0);
  for (Node& node : graph.nodes) {
    for (int& input : node.inputs) input = same_as[input];
    Unary* clip = AsClip(&node);
    if (clip == nullptr) continue;
    const int input = node.inputs[0];
    if (ranges[input] == ranges[node.outputs[0]]) {
      same_as[node.outputs[0]] = input;
    } else if (const Unary* inner = AsClip(sources[input])) {
      const Interval both = Clipped({inner->alpha, inner->beta}, *clip);
      *clip = {UnaryFunction::kClip, both.low, both.high};
      node.inputs = sources[input]->inputs;
    }
  }
  ForEachFinalRead(graph, [&](int& value) { value = same_as[value]; });
}

}  // namespace sparse_matmul::internal::importer
