#include "layers/model/plan/stages.h"

#include <algorithm>
#include <cstddef>

namespace sparse_matmul::internal {

StagedGraph::StagedGraph(const Graph& source)
    : graph(source), value_sizes(source.value_sizes) {
  for (const Node& node : graph.nodes) {
    stages.push_back(
        {count(), &node.operation, node.inputs, node.outputs, LayerOf(node)});
  }
  for (const Port& port : graph.outputs) outputs.push_back(port.value);
  int saved = 0;
  for (const State& state : graph.states) {
    kept.push_back({state.previous, state.next, saved});
    saved += value_sizes[state.next];
  }
  DropAbsorbed();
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
                 !source->relu && source->epilogue.empty() &&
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

int StagedGraph::AddValue(int size) {
  value_sizes.push_back(size);
  return static_cast<int>(value_sizes.size()) - 1;
}

void StagedGraph::DropAbsorbed() {
  stages.erase(std::remove_if(stages.begin(), stages.end(),
                              [](const Stage& s) { return s.outputs.empty(); }),
               stages.end());
  writers.assign(value_sizes.size(), kNone);
  states = writers;
  reads.assign(value_sizes.size(), 0);
  for (int s = 0; s < count(); ++s) {
    for (const int value : stages[s].inputs) ++reads[value];
    for (const int value : stages[s].outputs) writers[value] = s;
  }
  for (const int value : outputs) ++reads[value];
  for (size_t i = 0; i < kept.size(); ++i) {
    states[kept[i].previous] = static_cast<int>(i);
    ++reads[kept[i].next];
  }
}

}  // namespace sparse_matmul::internal
