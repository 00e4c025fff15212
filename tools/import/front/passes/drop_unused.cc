#include "tools/import/front/passes/drop_unused.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <utility>
#include <vector>

#include "tools/import/front/passes/graph_edits.h"

namespace sparse_matmul::internal::importer {

std::vector<bool> ValuesThatOutputsNeed(Graph& graph) {
  const std::vector<Node*> sources = NodesByOutput(graph);
  std::map<int, int> next_of;
  for (const State& state : graph.states) next_of[state.previous] = state.next;
  std::vector<bool> needed(graph.value_sizes.size());
  std::vector<int> pending;
  pending.reserve(graph.outputs.size());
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

void DropUnused(Graph& graph) {
  std::vector<bool> needed = ValuesThatOutputsNeed(graph);
  for (const Port& port : graph.inputs) needed[port.value] = true;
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
  kept.description = std::move(graph.description);
  graph = std::move(kept);
}

}  // namespace sparse_matmul::internal::importer
