#include "layers/partition.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace sparse_matmul::internal {
namespace {

// Finishing a row costs about as much as this many weights.
constexpr int kWeightsPerRow = 16;

// How much of a worker's share may move to give a boundary a better alignment.
constexpr double kSlack = 0.02;

// The work in the first `block_rows` block rows.
double WorkBefore(const BlockCsr& matrix, int block_rows) {
  return static_cast<double>(matrix.row_starts[block_rows]) *
             matrix.block.area() +
         static_cast<double>(block_rows) * matrix.block.height * kWeightsPerRow;
}

// The multiple of `unit`, or the end, at which the work is nearest to `target`.
// `above` is the first boundary with at least that much before it.
int NearestMultiple(const BlockCsr& matrix, int above, int unit,
                    double target) {
  const int high =
      std::min(DivideRoundingUp(above, unit) * unit, matrix.block_rows());
  const int low = std::max(above - 1, 0) / unit * unit;
  return target - WorkBefore(matrix, low) < WorkBefore(matrix, high) - target
             ? low
             : high;
}

}  // namespace

std::vector<int> SplitBlockRows(const BlockCsr& matrix, int workers) {
  const int block_rows = matrix.block_rows();
  const double share = WorkBefore(matrix, block_rows) / workers;
  std::vector<int> points = {0};
  int above = 0;
  for (int worker = 1; worker < workers; ++worker) {
    const double target = share * worker;
    while (above < block_rows && WorkBefore(matrix, above) < target) ++above;
    // A multiple of 64 rows cuts no panel, and one of 32 or 16 keeps two
    // workers from writing to the same cache line.
    int point = above;
    for (int unit = std::max(64 / matrix.block.height, 1); unit > 0;
         unit /= 2) {
      point = NearestMultiple(matrix, above, unit, target);
      if (std::abs(WorkBefore(matrix, point) - target) <= kSlack * share) break;
    }
    points.push_back(std::max(point, points.back()));
  }
  points.push_back(block_rows);
  return points;
}

Range RowsOfWorker(const std::vector<int>& split_points, int worker,
                   int block_height, int rows) {
  return {std::min(split_points[worker] * block_height, rows),
          std::min(split_points[worker + 1] * block_height, rows)};
}

}  // namespace sparse_matmul::internal
