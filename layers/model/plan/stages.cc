#include "layers/model/plan/stages.h"

#include <algorithm>
#include <cstddef>

namespace sparse_matmul::internal {

StagedGraph::StagedGraph(const Graph& source)
    : graph(source),
      writers(source.value_sizes.size(), kNone),
      states(writers),
      reads(writers.size()) {
  for (const Node& node : graph.nodes) {
    for (const int value : node.inputs) ++reads[value];
    for (const int value : node.outputs) writers[value] = count();
    stages.push_back({count(), &node.operation, node.inputs, node.outputs,
                      LayerOf(node), nullptr, std::nullopt});
  }
  for (const Port& port : graph.outputs) ++reads[port.value];
  for (size_t i = 0; i < graph.states.size(); ++i) {
    states[graph.states[i].previous] = static_cast<int>(i);
    ++reads[graph.states[i].next];
  }
}

std::vector<int> StagedGraph::ProductsOf(int cell) const {
  std::vector<int> products;
  for (const int value : stages[cell].inputs) {
    if (IsProductOf(value, cell)) products.push_back(writers[value]);
  }
  return products;
}

Stage* StagedGraph::SoleSource(int value) {
  return writers[value] != kNone && reads[value] == 1 ? &stages[writers[value]]
                                                      : nullptr;
}

Stage* StagedGraph::ProductBehind(int value) {
  Stage* source = SoleSource(value);
  return source != nullptr && source->Is<Linear>() && !source->offloaded &&
                 !source->activation.has_value() &&
                 source->linear->positions == 1
             ? source
             : nullptr;
}

const Linear* StagedGraph::AbsorbProduct(int& input) {
  Stage& product = stages[writers[input]];
  input = product.inputs[0];
  product.outputs.clear();
  return product.linear;
}

void StagedGraph::DropAbsorbed() {
  stages.erase(std::remove_if(stages.begin(), stages.end(),
                              [](const Stage& s) { return s.outputs.empty(); }),
               stages.end());
  std::fill(writers.begin(), writers.end(), kNone);
  for (int s = 0; s < count(); ++s) {
    for (const int value : stages[s].outputs) writers[value] = s;
  }
}

}  // namespace sparse_matmul::internal
