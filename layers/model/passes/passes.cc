#include "layers/model/passes/passes.h"

#include <functional>

#include "sparse_matmul/internal/require.h"

namespace sparse_matmul::internal {
namespace {

// Whether each stage comes after the sources of its inputs, and has them all.
bool IsInOrder(const StagedGraph& staged) {
  std::vector<bool> written(staged.writers.size());
  for (const Port& port : staged.graph.inputs) written[port.value] = true;
  for (const KeptState& state : staged.kept) written[state.previous] = true;
  for (const Stage& stage : staged.stages) {
    for (const int value : stage.inputs) {
      if (!written[value]) return false;
    }
    for (const int value : stage.outputs) written[value] = true;
  }
  return true;
}

}  // namespace

StagedGraph StageGraph(const Graph& graph, const PassOptions& options) {
  using Pass = std::function<void(StagedGraph&)>;
  const Pass fuse_cell_products = [&](StagedGraph& staged) {
    FuseCellProducts(staged, *options.fuse_cells_for);
  };
  const Pass in_order[] = {
      options.find_stack ? FindStack : nullptr,
      FindHistories,
      options.offload ? OffloadProducts : nullptr,
      FuseSelections,
      FuseCellSums,
      FuseEpilogues,
      options.fuse_cells_for != nullptr ? fuse_cell_products : nullptr,
      FindViews,
      ShareWindows,
      ShareRoundedInputs,
      // It refers to stages by number, so none may be dropped after it.
      TieProductsToCells,
  };
  StagedGraph staged(graph);
  for (const Pass& pass : in_order) {
    if (pass == nullptr) continue;
    pass(staged);
    staged.DropAbsorbed();
    Require(IsInOrder(staged), "a pass left a stage without its input");
  }
  return staged;
}

}  // namespace sparse_matmul::internal
