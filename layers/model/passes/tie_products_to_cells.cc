// Marks the products that feed nothing but one cell. A worker then computes the
// rows for its own units of that cell, and waits for no peer between them.

#include <cstddef>

#include "layers/model/passes/passes.h"

namespace sparse_matmul::internal {

void TieProductsToCells(StagedGraph& staged) {
  for (int s = 0; s < staged.count(); ++s) {
    const Stage& cell = staged.stages[s];
    if (!cell.Is<GruCell, LstmCell>()) continue;
    // An absorbed product's input is not terms.
    const Linear* absorbed[] = {cell.thin, cell.linear};
    for (size_t i = 0; i < 2; ++i) {
      Stage* product = staged.ProductBehind(cell.inputs[i]);
      if (product != nullptr && absorbed[i] == nullptr) product->cell = s;
    }
  }
}

}  // namespace sparse_matmul::internal
