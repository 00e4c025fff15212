#include "tools/import/onnx/simplify.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "absl/base/casts.h"
#include "layers/files/little_endian.h"
#include "tools/import/onnx/fuse_cells.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

// Calls `visit(value)` for each place outside the nodes that reads a value.
template <typename Visitor>
void ForEachFinalRead(Graph& graph, Visitor visit) {
  for (Port& port : graph.outputs) visit(port.value);
  for (State& state : graph.states) visit(state.next);
}

// Numbers that tell two operations of one type apart. Matrices are not
// compared, so a Linear has none.
std::optional<std::vector<int32_t>> Parameters(const Operation& operation) {
  const auto bits = [](float x) { return absl::bit_cast<int32_t>(x); };
  std::vector<int32_t> numbers;
  if (std::holds_alternative<Linear>(operation)) return std::nullopt;
  if (const auto* gather = std::get_if<Gather>(&operation)) {
    numbers = gather->indices;
  } else if (const auto* constant = std::get_if<Constant>(&operation)) {
    for (const float value : constant->values) numbers.push_back(bits(value));
  } else if (const auto* unary = std::get_if<Unary>(&operation)) {
    numbers = {static_cast<int32_t>(unary->function), bits(unary->alpha),
               bits(unary->beta)};
  } else if (const auto* binary = std::get_if<Binary>(&operation)) {
    numbers = {static_cast<int32_t>(binary->function)};
  } else if (const auto* reduce = std::get_if<Reduce>(&operation)) {
    numbers = {static_cast<int32_t>(reduce->function)};
  }
  return numbers;
}

// Leaves the repeats in place, unread.
void MergeRepeats(Graph& graph) {
  using Key = std::tuple<size_t, int, std::vector<int>, std::vector<int32_t>>;
  std::map<Key, const Node*> seen;
  std::vector<int> same_as(graph.value_sizes.size());
  std::iota(same_as.begin(), same_as.end(), 0);
  for (Node& node : graph.nodes) {
    for (int& input : node.inputs) input = same_as[input];
    auto parameters = Parameters(node.operation);
    if (!parameters) continue;
    Key key(node.operation.index(), graph.value_sizes[node.outputs[0]],
            node.inputs, *std::move(parameters));
    const Node* first = seen.emplace(std::move(key), &node).first->second;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      same_as[node.outputs[i]] = first->outputs[i];
    }
  }
  ForEachFinalRead(graph, [&](int& value) { value = same_as[value]; });
}

// The node that writes each value, or null.
std::vector<Node*> Sources(Graph& graph) {
  std::vector<Node*> sources(graph.value_sizes.size());
  for (Node& node : graph.nodes) {
    for (const int output : node.outputs) sources[output] = &node;
  }
  return sources;
}

std::vector<bool> NeededValues(Graph& graph) {
  const std::vector<Node*> sources = Sources(graph);
  std::map<int, int> next_of;
  for (const State& state : graph.states) next_of[state.previous] = state.next;
  std::vector<bool> needed(graph.value_sizes.size());
  std::vector<int> pending;
  for (const Port& port : graph.inputs) pending.push_back(port.value);
  for (const Port& port : graph.outputs) pending.push_back(port.value);
  while (!pending.empty()) {
    const int value = pending.back();
    pending.pop_back();
    if (needed[value]) continue;
    needed[value] = true;
    if (const Node* node = sources[value]) {
      pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
      pending.insert(pending.end(), node->outputs.begin(), node->outputs.end());
    } else if (next_of.count(value) != 0) {
      pending.push_back(next_of[value]);
    }
  }
  return needed;
}

void RemoveUnneeded(Graph& graph) {
  const std::vector<bool> needed = NeededValues(graph);
  std::vector<int> numbers(needed.size());
  Graph kept{{}, std::move(graph.inputs), std::move(graph.outputs), {}, {}};
  for (size_t value = 0; value < needed.size(); ++value) {
    numbers[value] = static_cast<int>(kept.value_sizes.size());
    if (needed[value]) kept.value_sizes.push_back(graph.value_sizes[value]);
  }
  const auto renumber = [&](int& value) { value = numbers[value]; };
  for (Port& port : kept.inputs) renumber(port.value);
  for (State& state : graph.states) {
    if (!needed[state.previous]) continue;
    renumber(state.previous);
    kept.states.push_back(std::move(state));
  }
  for (Node& node : graph.nodes) {
    if (!needed[node.outputs[0]]) continue;
    std::for_each(node.inputs.begin(), node.inputs.end(), renumber);
    std::for_each(node.outputs.begin(), node.outputs.end(), renumber);
    kept.nodes.push_back(std::move(node));
  }
  ForEachFinalRead(kept, renumber);
  graph = std::move(kept);
}

void ScaleRow(int row, float factor, Linear& linear) {
  BlockCsr& matrix = linear.matrix.weights;
  ForEachInRow(matrix, row, [&](int /*col*/, const uint8_t* element) {
    const float weight = LoadLittleEndian<float>(element) * factor;
    std::memcpy(&matrix.values[element - matrix.values.data()], &weight,
                sizeof(weight));
  });
  linear.bias[row] *= factor;
}

// Whether a row's numbers stay finite when they are scaled, and its weights do
// not all vanish: a row of zeros would pass over a NaN in its input.
bool CanScaleRow(int row, float factor, const Linear& linear) {
  float peak = 0;
  ForEachInRow(
      linear.matrix.weights, row, [&](int /*col*/, const uint8_t* element) {
        peak = std::max(peak, std::abs(LoadLittleEndian<float>(element)));
      });
  return std::isfinite(linear.bias[row] * factor) &&
         (peak == 0 || std::isnormal(peak * factor));
}

// Makes `linear` give `function(its output, operand)`, if it can.
bool Absorb(BinaryFunction function, const std::vector<float>& operand,
            Linear& linear) {
  const size_t rows = linear.bias.size();
  const bool divides = function == BinaryFunction::kDivide;
  const bool scales = divides || function == BinaryFunction::kMultiply;
  const bool subtracts = function == BinaryFunction::kSubtract;
  if (!scales && !subtracts && function != BinaryFunction::kAdd) return false;
  for (size_t i = 0; i < operand.size(); ++i) {
    if (operand[i] != operand[i % rows]) return false;
  }
  // A factor or an offset for each row.
  std::vector<float> numbers(rows);
  for (size_t row = 0; row < rows; ++row) {
    float& number = numbers[row] = operand[row % operand.size()];
    if (divides) number = 1 / number;
    if (subtracts) number = -number;
    if (scales ? !CanScaleRow(static_cast<int>(row), number, linear)
               : !std::isfinite(linear.bias[row] + number)) {
      return false;
    }
  }
  for (size_t row = 0; row < rows; ++row) {
    if (scales) {
      ScaleRow(static_cast<int>(row), numbers[row], linear);
    } else {
      linear.bias[row] += numbers[row];
    }
  }
  return true;
}

// A node that is absorbed trades outputs with the node before it, and so is
// left unread.
void FoldIntoLinears(Graph& graph) {
  std::vector<Node*> sources = Sources(graph);
  std::vector<int> reads(sources.size());
  for (const Node& node : graph.nodes) {
    for (const int input : node.inputs) ++reads[input];
  }
  ForEachFinalRead(graph, [&](int value) { ++reads[value]; });
  for (Node& node : graph.nodes) {
    const auto* binary = std::get_if<Binary>(&node.operation);
    if (binary == nullptr) continue;
    Node* first = sources[node.inputs[0]];
    Node* second = sources[node.inputs[1]];
    if (first == nullptr || second == nullptr) continue;
    if (std::holds_alternative<Constant>(first->operation) &&
        (binary->function == BinaryFunction::kAdd ||
         binary->function == BinaryFunction::kMultiply)) {
      std::swap(first, second);
    }
    // An offset may also go into either term of a sum.
    Node* absorber = first;
    const auto* sum = std::get_if<Binary>(&first->operation);
    if (sum != nullptr && sum->function == BinaryFunction::kAdd &&
        binary->function == BinaryFunction::kAdd) {
      for (const int term : first->inputs) {
        if (sources[term] != nullptr && reads[term] == 1 &&
            std::holds_alternative<Linear>(sources[term]->operation)) {
          absorber = sources[term];
        }
      }
    }
    auto* linear = std::get_if<Linear>(&absorber->operation);
    const auto* constant = std::get_if<Constant>(&second->operation);
    const int product = first->outputs[0];
    if (linear != nullptr && constant != nullptr && reads[product] == 1 &&
        graph.value_sizes[absorber->outputs[0]] ==
            graph.value_sizes[node.outputs[0]] &&
        Absorb(binary->function, constant->values, *linear)) {
      sources[node.outputs[0]] = first;
      std::swap(first->outputs, node.outputs);
    }
  }
}

}  // namespace

void Simplify(Graph& graph) {
  MergeRepeats(graph);
  RemoveUnneeded(graph);
  FoldIntoLinears(graph);
  RemoveUnneeded(graph);
  FuseCells(graph);
  RemoveUnneeded(graph);
}

}  // namespace sparse_matmul::internal::onnx_import
