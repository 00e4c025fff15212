#include "tools/import/front/passes/merge_gathers.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>
#include <variant>
#include <vector>

#include "layers/model/graph/picks.h"
#include "tools/import/front/passes/graph_edits.h"

namespace sparse_matmul::internal::importer {
namespace {

template <typename Op>
const Op* As(const Node* node) {
  return node != nullptr ? std::get_if<Op>(&node->operation) : nullptr;
}

std::vector<Picked> PicksOfNode(const Graph& graph, const Node& node) {
  return PicksOf(std::get<Gather>(node.operation), node.inputs,
                 graph.value_sizes);
}

}  // namespace

void MergeGathers(Graph& graph) {
  const std::vector<Node*> sources = NodesByOutput(graph);
  std::vector<int> same_as(sources.size());
  std::iota(same_as.begin(), same_as.end(), 0);
  const auto is_gathered = [&](int value) {
    return As<Gather>(sources[value]) != nullptr;
  };
  const auto is_constant = [&](int value) {
    return As<Constant>(sources[value]) != nullptr;
  };
  for (Node& node : graph.nodes) {
    for (int& input : node.inputs) input = same_as[input];
    if (As<Gather>(&node) == nullptr) continue;
    std::vector<Picked> picks = PicksOfNode(graph, node);
    if (std::any_of(node.inputs.begin(), node.inputs.end(), is_gathered)) {
      std::map<int, std::vector<Picked>> earlier;
      for (const int input : node.inputs) {
        if (is_gathered(input))
          earlier[input] = PicksOfNode(graph, *sources[input]);
      }
      for (Picked& pick : picks) {
        if (!pick.is_zero() && is_gathered(pick.value))
          pick = earlier[pick.value][pick.offset];
      }
      node.operation = GatherOf(picks, graph.value_sizes, node.inputs);
    }
    if (IsWholeValue(picks, graph.value_sizes)) {
      same_as[node.outputs[0]] = picks[0].value;
    } else if (std::all_of(node.inputs.begin(), node.inputs.end(),
                           is_constant)) {
      Constant folded;
      for (const Picked pick : picks) {
        folded.values.push_back(
            pick.is_zero()
                ? 0
                : As<Constant>(sources[pick.value])->values[pick.offset]);
      }
      node.inputs.clear();
      node.operation = std::move(folded);
    }
  }
  ForEachFinalRead(graph, [&](int& value) { value = same_as[value]; });
}

}  // namespace sparse_matmul::internal::importer
