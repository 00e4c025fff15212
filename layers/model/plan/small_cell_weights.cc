#include "layers/model/plan/small_cell_weights.h"

#include <algorithm>
#include <cstddef>
#include <vector>

#include "absl/types/span.h"
#include "layers/model/plan/packed_linear.h"

namespace sparse_matmul::internal {

std::optional<SmallCellWeights> SmallCellWeights::Of(
    const Linear& recurrent, const Linear* thin, int units,
    const KernelTable& kernels) {
  const BlockCsr& matrix = recurrent.matrix.weights;
  const absl::Span<const SmallCellKernel> cells = kernels.small_cells;
  const auto* const kernel =
      std::find_if(cells.begin(), cells.end(),
                   [&](const SmallCellKernel& k) { return units <= k.units; });
  if (matrix.type != ElementType::kFloat32 || matrix.cols > units ||
      kernel == cells.end())
    return std::nullopt;

  SmallCellWeights cell;
  cell.kernel_ = matrix.rows == 3 * units ? kernel->gru : kernel->lstm;
  cell.units_ = units;
  cell.cols_ = matrix.cols;
  const auto append = [&](absl::Span<const float> columns) {
    for (size_t gate = 0; gate < columns.size(); gate += units) {
      cell.weights_.resize(cell.weights_.size() + kernel->units);
      std::copy_n(&columns[gate], units, cell.weights_.end() - kernel->units);
    }
  };
  if (thin == nullptr) {
    append(std::vector<float>(matrix.rows));
  } else {
    append(thin->bias);
    append(FloatColumns(thin->matrix.weights, thin->matrix.row_scales));
    cell.thin_cols_ = thin->matrix.weights.cols;
  }
  append(recurrent.bias);
  append(FloatColumns(matrix, {}));
  return cell;
}

}  // namespace sparse_matmul::internal
