// A cell absorbs an addition to its x terms.

#include <cstddef>
#include <variant>
#include <vector>

#include "layers/model/passes/passes.h"

namespace sparse_matmul::internal {

void FuseCellSums(StagedGraph& staged) {
  const std::vector<int>& sizes = staged.value_sizes;
  for (Stage& cell : staged.stages) {
    if (!cell.Is<GruCell, LstmCell>()) continue;
    Stage* sum = staged.SoleSource(cell.inputs[0]);
    if (sum == nullptr || !sum->Is<Binary>() ||
        std::get<Binary>(*sum->operation).function != BinaryFunction::kAdd ||
        sizes[sum->inputs[0]] != sizes[sum->inputs[1]])
      continue;
    const size_t first =
        staged.ProductBehind(sum->inputs[0]) != nullptr ? 0 : 1;
    cell.inputs[0] = sum->inputs[first];
    cell.inputs.push_back(sum->inputs[1 - first]);
    sum->outputs.clear();
  }
}

}  // namespace sparse_matmul::internal
