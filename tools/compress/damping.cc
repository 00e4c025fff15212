#include "tools/compress/damping.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

// Plenty of data suit the last. The first is nearly magnitude pruning.
constexpr double kDampings[] = {16, 4, 1, 0.25, 0.06, 0.015, 0.004, 0.001};

// A few block rows from all over `layer`, without their bias.
Linear SampleRows(const Linear& layer) {
  constexpr int kBlockRows = 12;
  const BlockCsr& weights = layer.matrix.weights;
  const int count = std::min(kBlockRows, weights.block_rows());
  std::vector<Range> rows;
  for (int64_t i = 0; i < count; ++i) {
    const int top =
        static_cast<int>((2 * i + 1) * weights.block_rows() / 2 / count) *
        weights.block.height;
    rows.push_back({top, std::min(top + weights.block.height, weights.rows)});
  }
  Linear sample;
  sample.matrix.weights = StackRows(weights, rows);
  sample.bias.resize(sample.matrix.weights.rows);
  return sample;
}

}  // namespace

absl::StatusOr<double> ChooseDamping(
    const Linear& layer, const Moments& held_out,
    absl::FunctionRef<absl::StatusOr<Linear>(const Linear&, double)> prune) {
  const Linear sample = SampleRows(layer);
  double best = 1;
  double least = std::numeric_limits<double>::infinity();
  for (const double damping : kDampings) {
    SM_ASSIGN_OR_RETURN(const Linear pruned, prune(sample, damping));
    const double error = ErrorPower(sample, pruned, held_out);
    if (error >= least) break;
    least = error;
    best = damping;
  }
  return best;
}

}  // namespace sparse_matmul::internal
