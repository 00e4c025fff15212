#include "layers/model/plan/stages.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "layers/model/plan/offload.h"
#include "layers/model/plan/packed_cell.h"
#include "layers/model/plan/packed_linear.h"

namespace sparse_matmul::internal {
namespace {

// A row alone takes about this many times as long as a row of a whole product.
constexpr int kShortestRunToSelect = 4;

// Whether rows are long and full enough to be worth packing one by one.
bool HasLongRows(const BlockCsr& matrix) {
  constexpr size_t kLeastWeights = 32;
  const size_t per_row =
      matrix.block_cols.size() * matrix.block.area() / matrix.rows;
  return per_row >= std::max<size_t>(kLeastWeights, matrix.cols / 16);
}

// Merges stages, of which there is at first one for each node.
class Merger {
 public:
  Merger(StagedGraph& staged, bool fuse_cells)
      : staged_(staged),
        fuse_cells_(fuse_cells),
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
    if (stage.Is<GruCell, LstmCell>()) {
      MergeAddition(stage);
      if (fuse_cells_) MergeProducts(stage);
    }
  }

  // The stage that writes `value`, if that is a bare Linear of one position on
  // the CPU, and `value` is read just once.
  Stage* ProductBehind(int value) const {
    Stage* source = SoleSource(value);
    return source != nullptr && source->Is<Linear>() && !source->offloaded &&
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
    if (source == nullptr || run < kShortestRunToSelect ||
        !HasLongRows(source->linear->matrix.weights))
      return;
    select.linear = Absorb(*source, select.inputs[0]);
  }

  void MergeProducts(Stage& cell) {
    Stage* h = ProductBehind(cell.inputs[1]);
    if (h == nullptr || !CanFuse(h->linear->matrix, sizes_[cell.outputs[0]]))
      return;
    cell.linear = Absorb(*h, cell.inputs[1]);
    Stage* x = ProductBehind(cell.inputs[0]);
    if (x != nullptr && x->linear->matrix.weights.cols <= kThinCols &&
        x->linear->matrix.diagonal.empty())
      cell.thin = Absorb(*x, cell.inputs[0]);
  }

  // Replaces `input`, which is the product's output, by the product's input.
  static const Linear* Absorb(Stage& product, int& input) {
    input = product.inputs[0];
    product.outputs.clear();
    return product.linear;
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
  const bool fuse_cells_;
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

StagedGraph::StagedGraph(const Graph& source, bool fuse_cells, bool offload)
    : graph(source), states(source.value_sizes.size(), kNone) {
  for (size_t i = 0; i < graph.states.size(); ++i)
    states[graph.states[i].previous] = static_cast<int>(i);
  for (const Node& node : graph.nodes) {
    stages.push_back({count(), &node.operation, node.inputs, node.outputs,
                      std::get_if<Linear>(&node.operation), nullptr,
                      std::nullopt});
    Stage& stage = stages.back();
    stage.offloaded =
        offload && stage.linear != nullptr && CanOffload(*stage.linear);
  }
  FindWriters(*this);
  Merger merger(*this, fuse_cells);
  for (Stage& stage : stages) merger.Merge(stage);
  stages.erase(std::remove_if(stages.begin(), stages.end(),
                              [](const Stage& s) { return s.outputs.empty(); }),
               stages.end());
  FindWriters(*this);
  for (int s = 0; s < count(); ++s) {
    if (!stages[s].Is<GruCell, LstmCell>()) continue;
    // An absorbed product's input is not terms.
    const Linear* absorbed[] = {stages[s].thin, stages[s].linear};
    for (size_t i = 0; i < 2; ++i) {
      Stage* product = merger.ProductBehind(stages[s].inputs[i]);
      if (product != nullptr && absorbed[i] == nullptr) product->cell = s;
    }
  }
}

std::vector<int> StagedGraph::ProductsOf(int cell) const {
  std::vector<int> products;
  for (const int value : stages[cell].inputs) {
    if (IsProductOf(value, cell)) products.push_back(writers[value]);
  }
  return products;
}

}  // namespace sparse_matmul::internal
