#include "tools/import/front/passes/merge_gathers.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <utility>
#include <variant>
#include <vector>

#include "tools/import/front/passes/graph_edits.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {
namespace {

template <typename Op>
const Op* As(const Node* node) {
  return node != nullptr ? std::get_if<Op>(&node->operation) : nullptr;
}

// The places that a Gather reads.
Elements Picked(const Graph& graph, const Node& node) {
  std::vector<int64_t> starts = {0};
  for (const int input : node.inputs)
    starts.push_back(starts.back() + graph.value_sizes[input]);
  Elements places;
  for (const int32_t index : std::get<Gather>(node.operation).indices) {
    const auto start = std::upper_bound(starts.begin(), starts.end(), index) -
                       1 + (index < 0 ? 1 : 0);
    places.push_back(index == Gather::kZero
                         ? Element()
                         : Element::At(node.inputs[start - starts.begin()],
                                       static_cast<int>(index - *start)));
  }
  return places;
}

void Rewrite(const Graph& graph, const Elements& places, Node& node) {
  Gather gather;
  node.inputs.clear();
  std::map<int, int> starts;
  int end = 0;
  for (const Element place : places) {
    if (place.is_constant()) {
      gather.indices.push_back(Gather::kZero);
      continue;
    }
    const auto [start, is_new] = starts.try_emplace(place.value(), end);
    if (is_new) {
      node.inputs.push_back(place.value());
      end += graph.value_sizes[place.value()];
    }
    gather.indices.push_back(start->second + place.offset());
  }
  node.operation = std::move(gather);
}

bool IsWholeCopy(const Graph& graph, const Node& node) {
  const std::vector<int32_t>& indices =
      std::get<Gather>(node.operation).indices;
  std::vector<int32_t> all(indices.size());
  std::iota(all.begin(), all.end(), 0);
  return node.inputs.size() == 1 && indices == all &&
         graph.value_sizes[node.inputs[0]] ==
             graph.value_sizes[node.outputs[0]];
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
    if (std::any_of(node.inputs.begin(), node.inputs.end(), is_gathered)) {
      std::map<int, Elements> earlier;
      for (const int input : node.inputs) {
        if (is_gathered(input)) earlier[input] = Picked(graph, *sources[input]);
      }
      Elements places = Picked(graph, node);
      for (Element& place : places) {
        if (!place.is_constant() && is_gathered(place.value()))
          place = earlier[place.value()][place.offset()];
      }
      Rewrite(graph, places, node);
    }
    if (IsWholeCopy(graph, node)) {
      same_as[node.outputs[0]] = node.inputs[0];
    } else if (std::all_of(node.inputs.begin(), node.inputs.end(),
                           is_constant)) {
      Constant folded;
      for (const Element place : Picked(graph, node)) {
        folded.values.push_back(
            place.is_constant()
                ? 0
                : As<Constant>(sources[place.value()])->values[place.offset()]);
      }
      node.inputs.clear();
      node.operation = std::move(folded);
    }
  }
  ForEachFinalRead(graph, [&](int& value) { value = same_as[value]; });
}

}  // namespace sparse_matmul::internal::importer
