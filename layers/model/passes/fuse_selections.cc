// A Select absorbs the Linear before it, and computes only the rows that it
// picks.

#include <algorithm>
#include <cstddef>
#include <vector>

#include "layers/model/passes/passes.h"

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

}  // namespace

void FuseSelections(StagedGraph& staged) {
  const std::vector<int>& sizes = staged.value_sizes;
  for (Stage& select : staged.stages) {
    if (!select.Is<Select>()) continue;
    const Stage* source = staged.ProductBehind(select.inputs[0]);
    const int run = sizes[select.inputs[0]] / sizes[select.outputs[0]];
    if (source != nullptr && run >= kShortestRunToSelect &&
        HasLongRows(source->linear->matrix.weights))
      select.linear = staged.AbsorbProduct(select.inputs[0]);
  }
}

}  // namespace sparse_matmul::internal
