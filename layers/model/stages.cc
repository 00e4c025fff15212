#include "layers/model/stages.h"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace sparse_matmul::internal {
namespace {

// A row alone takes about this many times as long as a row of a whole product.
constexpr int kShortestRunToSelect = 4;

// Merges stages, of which there is at first one for each node.
class Merger {
 public:
  explicit Merger(StagedGraph& staged)
      : staged_(staged),
        sizes_(staged.graph.value_sizes),
        reads_(sizes_.size()) {
    for (const Stage& stage : staged.stages) {
      for (const int value : stage.inputs) ++reads_[value];
    }
    for (const Port& port : staged.graph.outputs) ++reads_[port.value];
    for (const State& state : staged.graph.states) ++reads_[state.next];
  }

  // Leaves an absorbed stage with no outputs.
  void Merge(Stage& stage) {
    if (stage.Is<Unary>()) MergeActivation(stage);
    if (stage.Is<Select>()) MergeSelection(stage);
    if (stage.Is<GruCell, LstmCell>()) MergeAddition(stage);
  }

  // The stage that writes `value`, if that is a bare Linear of one position and
  // `value` is read just once.
  Stage* ProductBehind(int value) const {
    Stage* source = SoleSource(value);
    return source != nullptr && source->Is<Linear>() &&
                   !source->activation.has_value() &&
                   source->linear->positions == 1
               ? source
               : nullptr;
  }

 private:
  Stage* SoleSource(int value) const {
    const int writer = staged_.writers[value];
    return writer != kNone && reads_[value] == 1 ? &staged_.stages[writer]
                                                 : nullptr;
  }

  void MergeActivation(Stage& unary) {
    Stage* source = SoleSource(unary.inputs[0]);
    if (source == nullptr || !source->Is<Linear>() ||
        source->activation.has_value())
      return;
    source->activation = std::get<Unary>(*unary.operation);
    source->outputs = std::exchange(unary.outputs, {});
    staged_.writers[source->outputs[0]] = source->node;
  }

  void MergeSelection(Stage& select) {
    Stage* source = ProductBehind(select.inputs[0]);
    const int run = sizes_[select.inputs[0]] / sizes_[select.outputs[0]];
    if (source == nullptr || run < kShortestRunToSelect) return;
    select.linear = source->linear;
    select.inputs[0] = source->inputs[0];
    source->outputs.clear();
  }

  void MergeAddition(Stage& cell) {
    Stage* sum = SoleSource(cell.inputs[0]);
    if (sum == nullptr || !sum->Is<Binary>() ||
        std::get<Binary>(*sum->operation).function != BinaryFunction::kAdd ||
        sizes_[sum->inputs[0]] != sizes_[sum->inputs[1]])
      return;
    const size_t first = ProductBehind(sum->inputs[0]) != nullptr ? 0 : 1;
    cell.inputs[0] = sum->inputs[first];
    cell.inputs.push_back(sum->inputs[1 - first]);
    sum->outputs.clear();
  }

  StagedGraph& staged_;
  const std::vector<int>& sizes_;
  std::vector<int> reads_;  // By value.
};

void FindWriters(StagedGraph& staged) {
  staged.writers.assign(staged.graph.value_sizes.size(), kNone);
  for (int s = 0; s < staged.count(); ++s) {
    for (const int value : staged.stages[s].outputs) staged.writers[value] = s;
  }
}

}  // namespace

StagedGraph::StagedGraph(const Graph& source)
    : graph(source), states(source.value_sizes.size(), kNone) {
  for (size_t i = 0; i < graph.states.size(); ++i)
    states[graph.states[i].previous] = static_cast<int>(i);
  for (const Node& node : graph.nodes) {
    stages.push_back({count(), &node.operation, node.inputs, node.outputs,
                      std::get_if<Linear>(&node.operation), std::nullopt});
  }
  FindWriters(*this);
  Merger merger(*this);
  for (Stage& stage : stages) merger.Merge(stage);
  stages.erase(std::remove_if(stages.begin(), stages.end(),
                              [](const Stage& s) { return s.outputs.empty(); }),
               stages.end());
  FindWriters(*this);
  for (int s = 0; s < count(); ++s) {
    if (!stages[s].Is<GruCell, LstmCell>()) continue;
    for (const int terms : {stages[s].inputs[0], stages[s].inputs[1]}) {
      if (Stage* product = merger.ProductBehind(terms)) product->cell = s;
    }
  }
}

std::vector<int> StagedGraph::ProductsOf(int cell) const {
  std::vector<int> products;
  for (const int value : stages[cell].inputs) {
    const int writer = writers[value];
    if (writer != kNone && stages[writer].cell == cell)
      products.push_back(writer);
  }
  return products;
}

}  // namespace sparse_matmul::internal
