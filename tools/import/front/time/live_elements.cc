#include "tools/import/front/time/live_elements.h"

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

void MarkElementwise(const Node& node, Marks& live) {
  const std::vector<bool>& output = live[node.outputs[0]];
  for (const int input : node.inputs) {
    for (size_t i = 0; i < output.size(); ++i) {
      if (output[i]) live[input][live[input].size() == 1 ? 0 : i] = true;
    }
  }
}

}  // namespace

Marks FindLiveElements(const Graph& graph) {
  Marks live;
  for (const int size : graph.value_sizes) live.emplace_back(size);
  for (const Port& output : graph.outputs) MarkAll(live[output.value]);
  for (const State& state : graph.states) MarkAll(live[state.next]);
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const Operation& operation = node->operation;
    if (const auto* gather = std::get_if<Gather>(&operation)) {
      MarkGathered(*node, *gather, live);
    } else if (std::holds_alternative<Unary>(operation) ||
               std::holds_alternative<Binary>(operation) ||
               std::holds_alternative<Where>(operation)) {
      MarkElementwise(*node, live);
    } else if (absl::c_any_of(node->outputs, [&](int output) {
                 return absl::c_linear_search(live[output], true);
               })) {
      for (const int input : node->inputs) MarkAll(live[input]);
    }
  }
  return live;
}

}  // namespace sparse_matmul::internal::importer
