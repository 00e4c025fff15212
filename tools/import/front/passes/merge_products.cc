#include "tools/import/front/passes/merge_products.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <variant>
#include <vector>

#include "layers/files/little_endian.h"
#include "layers/model/graph/graph_builder.h"
#include "layers/model/graph/grid.h"
#include "tools/import/front/passes/graph_edits.h"

namespace sparse_matmul::internal::importer {
namespace {

// In multiply-adds, for the whole graph.
constexpr int64_t kMostWork = int64_t{1} << 30;

int64_t CountWeights(const BlockCsr& weights) {
  return static_cast<int64_t>(weights.values.size() / sizeof(float));
}

// In float64. There is none if a result is too large for float32.
std::optional<Linear> Compose(const Linear& first, const Linear& second) {
  const BlockCsr& inner = first.matrix.weights;
  const BlockCsr& outer = second.matrix.weights;
  std::vector<float> weights;
  std::vector<float> bias;
  for (int row = 0; row < outer.rows; ++row) {
    std::vector<double> sums(inner.cols + 1);  // The bias comes last.
    sums.back() = second.bias[row];
    ForEachInRow(outer, row, [&](int middle, const uint8_t* element) {
      const double factor = LoadLittleEndian<float>(element);
      sums.back() += factor * first.bias[middle];
      ForEachInRow(inner, middle, [&](int col, const uint8_t* weight) {
        sums[col] += factor * LoadLittleEndian<float>(weight);
      });
    });
    for (const double sum : sums) {
      if (std::abs(sum) > std::numeric_limits<float>::max())
        return std::nullopt;
      weights.push_back(static_cast<float>(sum));
    }
    bias.push_back(weights.back());
    weights.pop_back();
  }
  return MakeLinear(weights, bias, second.positions);
}

}  // namespace

void MergeProducts(Graph& graph) {
  const std::vector<Node*> sources = NodesByOutput(graph);
  const std::vector<int> reads = CountReads(graph);
  int64_t work = 0;
  for (Node& node : graph.nodes) {
    auto* second = std::get_if<Linear>(&node.operation);
    if (second == nullptr || reads[node.inputs[0]] != 1) continue;
    const Node* source = sources[node.inputs[0]];
    const auto* first =
        source != nullptr ? std::get_if<Linear>(&source->operation) : nullptr;
    if (first == nullptr || first->positions != second->positions) continue;
    const BlockCsr& inner = first->matrix.weights;
    const BlockCsr& outer = second->matrix.weights;
    const int64_t more = CountWeights(outer) * inner.cols;
    if (int64_t{outer.rows} * inner.cols >=
            CountWeights(inner) + CountWeights(outer) ||
        work + more > kMostWork) {
      continue;
    }
    // Their product would have to be rounded again.
    if (FindGrid(inner).has_value() && FindGrid(outer).has_value()) continue;
    work += more;
    if (std::optional<Linear> both = Compose(*first, *second)) {
      *second = *std::move(both);
      node.inputs = source->inputs;
    }
  }
}

}  // namespace sparse_matmul::internal::importer
