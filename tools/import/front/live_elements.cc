#include "tools/import/front/live_elements.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "absl/algorithm/container.h"
#include "layers/model/ops/operations.h"

namespace sparse_matmul::internal::importer {
namespace {

using Marks = std::vector<std::vector<bool>>;

void MarkAll(std::vector<bool>& value) { value.assign(value.size(), true); }

void MarkGathered(const Node& node, const Gather& gather, Marks& live) {
  std::vector<int64_t> starts = {0};
  for (const int input : node.inputs) {
    starts.push_back(starts.back() + static_cast<int64_t>(live[input].size()));
  }
  for (size_t i = 0; i < gather.indices.size(); ++i) {
    const int32_t index = gather.indices[i];
    if (index == Gather::kZero || !live[node.outputs[0]][i]) continue;
    const auto start = absl::c_upper_bound(starts, index) - 1;
    live[node.inputs[start - starts.begin()]][index - *start] = true;
  }
}

void MarkRows(const Node& node, size_t rows, Marks& live) {
  std::vector<bool> used(rows);
  for (const int value : node.outputs) {
    const std::vector<bool>& output = live[value];
    const size_t width = output.size() / rows;
    for (size_t i = 0; i < output.size(); ++i) {
      if (output[i]) used[i / width] = true;
    }
  }
  for (const int value : node.inputs) {
    std::vector<bool>& input = live[value];
    const size_t width = input.size() / rows;
    for (size_t row = 0; row < rows; ++row) {
      if (used[row])
        std::fill_n(input.begin() + static_cast<std::ptrdiff_t>(row * width),
                    std::max<size_t>(width, 1), true);
    }
  }
}

}  // namespace

int CountRows(const Graph& graph, const Node& node) {
  const Operation& operation = node.operation;
  const int size = graph.value_sizes[node.outputs[0]];
  if (const auto* linear = std::get_if<Linear>(&operation))
    return linear->positions;
  if (const auto* filter = std::get_if<Depthwise>(&operation))
    return size / filter->channels();
  const bool each = std::holds_alternative<Unary>(operation) ||
                    std::holds_alternative<Binary>(operation) ||
                    std::holds_alternative<Where>(operation) ||
                    std::holds_alternative<Reduce>(operation);
  return each ? size : 1;
}

Marks FindLiveElements(const Graph& graph) {
  Marks live;
  for (const int size : graph.value_sizes) live.emplace_back(size);
  for (const Port& output : graph.outputs) MarkAll(live[output.value]);
  for (const State& state : graph.states) MarkAll(live[state.next]);
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (const auto* gather = std::get_if<Gather>(&node->operation)) {
      MarkGathered(*node, *gather, live);
    } else {
      MarkRows(*node, CountRows(graph, *node), live);
    }
  }
  return live;
}

}  // namespace sparse_matmul::internal::importer
