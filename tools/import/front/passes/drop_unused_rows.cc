#include "tools/import/front/passes/drop_unused_rows.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "tools/import/front/live_elements.h"
#include "tools/import/front/passes/graph_edits.h"

namespace sparse_matmul::internal::importer {
namespace {

// Less would not pay for the copies that narrowing may take.
constexpr size_t kLeastDead = 256;

// Appends `node` to `nodes`, computing only the rows that are `kept`.
void Narrow(Node node, int rows, const std::vector<int>& kept, Graph& graph,
            std::vector<Node>& nodes) {
  const auto count = static_cast<int>(kept.size());
  for (int& input : node.inputs) {
    const int width = graph.value_sizes[input] / rows;
    if (width == 0) continue;  // One number stands for all.
    Gather pick;
    for (const int row : kept) {
      for (int i = 0; i < width; ++i) pick.indices.push_back(row * width + i);
    }
    const int part = AddValue(count * width, graph);
    nodes.push_back(
        {node.name, {std::exchange(input, part)}, {part}, std::move(pick)});
  }
  const int whole = node.outputs[0];
  const int width = graph.value_sizes[whole] / rows;
  Gather spread{std::vector<int32_t>(graph.value_sizes[whole], Gather::kZero)};
  for (int i = 0; i < count * width; ++i)
    spread.indices[kept[i / width] * width + i % width] = i;
  node.outputs[0] = AddValue(count * width, graph);
  if (auto* linear = std::get_if<Linear>(&node.operation))
    linear->positions = count;
  Node after{node.name, node.outputs, {whole}, std::move(spread)};
  nodes.push_back(std::move(node));
  nodes.push_back(std::move(after));
}

}  // namespace

void DropUnusedRows(Graph& graph) {
  const std::vector<std::vector<bool>> live = FindLiveElements(graph);
  std::vector<Node> nodes;
  for (Node& node : graph.nodes) {
    const std::vector<bool>& output = live[node.outputs[0]];
    const int rows = CountRows(graph, node);
    const size_t width = output.size() / rows;
    std::vector<int> kept;
    for (size_t i = 0; i < output.size(); ++i) {
      const auto row = static_cast<int>(i / width);
      if (output[i] && (kept.empty() || kept.back() != row))
        kept.push_back(row);
    }
    const size_t dead = output.size() - kept.size() * width;
    // A row of a product is far more work than its copies.
    const size_t share = width > 1 ? 8 : 2;
    if (kept.empty() || dead < std::max(kLeastDead, output.size() / share)) {
      nodes.push_back(std::move(node));
    } else {
      Narrow(std::move(node), rows, kept, graph, nodes);
    }
  }
  graph.nodes = std::move(nodes);
}

}  // namespace sparse_matmul::internal::importer
