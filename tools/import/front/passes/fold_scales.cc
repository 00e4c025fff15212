#include "tools/import/front/passes/fold_scales.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>
#include <variant>
#include <vector>

#include "layers/files/little_endian.h"
#include "layers/model/ops/operations.h"
#include "tools/import/front/passes/drop_unused.h"
#include "tools/import/front/passes/graph_edits.h"

namespace sparse_matmul::internal::importer {
namespace {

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

}  // namespace

void FoldScales(Graph& graph) {
  std::vector<Node*> sources = NodesByOutput(graph);
  const std::vector<int> reads = CountReads(graph);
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
      // This leaves the absorbed node unread.
      std::swap(first->outputs, node.outputs);
    }
  }
  DropUnused(graph);
}

}  // namespace sparse_matmul::internal::importer
