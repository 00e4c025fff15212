// A cell absorbs the Linear of its h terms, and that of its x terms if it is
// thin.

#include "layers/model/passes/passes.h"
#include "layers/model/plan/packed_cell.h"

namespace sparse_matmul::internal {

void FuseCellProducts(StagedGraph& staged, const KernelTable& kernels) {
  for (Stage& cell : staged.stages) {
    if (!cell.Is<GruCell, LstmCell>()) continue;
    const int units = staged.value_sizes[cell.outputs[0]];
    const Stage* h = staged.ProductBehind(cell.inputs[1]);
    if (h == nullptr || !CanFuse(h->linear->matrix, units, kernels)) continue;
    cell.linear = staged.AbsorbProduct(cell.inputs[1]);
    const Stage* x = staged.ProductBehind(cell.inputs[0]);
    if (x != nullptr && x->linear->matrix.weights.cols <= kThinCols &&
        x->linear->matrix.diagonal.empty())
      cell.thin = staged.AbsorbProduct(cell.inputs[0]);
  }
}

}  // namespace sparse_matmul::internal
