#include "layers/partition.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace sparse_matmul::internal {
namespace {

// Finishing a row costs about as much as this many weights.
constexpr int kWeightsPerRow = 16;

// How much of a worker's share may move to give a boundary a better alignment.
constexpr double kSlack = 0.02;

double WorkOfRowIn(const BlockCsr& matrix, int block_row) {
  const int blocks =
      matrix.row_starts[block_row + 1] - matrix.row_starts[block_row];
  return static_cast<double>(blocks) * matrix.block.width + kWeightsPerRow;
}

// Splits items of `height` rows each, whose work is given, among `workers`.
std::vector<int> Split(const std::vector<double>& work, int height,
                       int workers) {
  const auto items = static_cast<int>(work.size());
  std::vector<double> before(items + 1);
  std::partial_sum(work.begin(), work.end(), before.begin() + 1);
  const double share = before.back() / workers;
  std::vector<int> points = {0};
  for (int worker = 1; worker < workers; ++worker) {
    const double target = share * worker;
    const auto above = static_cast<int>(
        std::lower_bound(before.begin(), before.end(), target) -
        before.begin());
    // A multiple of 64 rows cuts no panel, and one of 32 or 16 keeps two
    // workers from writing to the same cache line.
    int point = above;
    for (int unit = std::max(64 / height, 1); unit > 0; unit /= 2) {
      const int low = std::max(above - 1, 0) / unit * unit;
      const int high = std::min(DivideRoundingUp(above, unit) * unit, items);
      point = target - before[low] < before[high] - target ? low : high;
      if (std::abs(before[point] - target) <= kSlack * share) break;
    }
    points.push_back(std::max(point, points.back()));
  }
  points.push_back(items);
  return points;
}

}  // namespace

std::vector<int> SplitBlockRows(const BlockCsr& matrix, int workers) {
  std::vector<double> work(matrix.block_rows());
  for (int r = 0; r < matrix.block_rows(); ++r)
    work[r] = WorkOfRowIn(matrix, r);
  return Split(work, matrix.block.height, workers);
}

Partition TileAndSplit(const BlockCsr& matrix, int workers, TilingHints hints) {
  // Boundaries move to the edges of lanes, so a short matrix gets short lanes.
  constexpr int kLeastLanes = 16;
  int tallest = 16;
  while (tallest < kTallestTile && 2 * tallest * kLeastLanes <= matrix.rows)
    tallest *= 2;
  std::vector<Lane> lanes = TileRows(matrix, {0, matrix.rows}, hints, tallest);
  std::sort(lanes.begin(), lanes.end(), [](const Lane& a, const Lane& b) {
    return a.first_row < b.first_row;
  });

  const int height = matrix.block.height;
  Partition partition{SplitBlockRows(matrix, workers), {}};
  auto next = lanes.begin();
  for (int worker = 0; worker < workers; ++worker) {
    int& point = partition.split_points[worker + 1];
    std::vector<Lane>& own = partition.lanes.emplace_back();
    // A lane goes to the worker that has its middle row.
    for (; next != lanes.end(); ++next) {
      const Range rows = RowsOfLane(*next);
      if (rows.begin + rows.size() / 2 >= point * height) break;
      own.push_back(std::move(*next));
    }
    point =
        next == lanes.end() ? matrix.block_rows() : next->first_row / height;
  }
  return partition;
}

std::vector<int> SplitUnits(absl::Span<const BlockCsr* const> matrices,
                            int units, int workers) {
  // In groups, so that no vector is cut, nor any block if the gates start on
  // one.
  int group = kWordsInVector;
  for (const BlockCsr* matrix : matrices)
    group = std::max(group, matrix->block.height);
  std::vector<double> work(DivideRoundingUp(units, group));
  for (const BlockCsr* matrix : matrices) {
    for (int row = 0; row < matrix->rows; ++row) {
      work[row % units / group] +=
          WorkOfRowIn(*matrix, row / matrix->block.height);
    }
  }
  std::vector<int> points = Split(work, group, workers);
  for (int& point : points) point = std::min(point * group, units);
  return points;
}

Range RowsOfWorker(const std::vector<int>& split_points, int worker,
                   int block_height, int rows) {
  return {std::min(split_points[worker] * block_height, rows),
          std::min(split_points[worker + 1] * block_height, rows)};
}

}  // namespace sparse_matmul::internal
