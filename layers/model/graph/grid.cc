#include "layers/model/graph/grid.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>

#include "layers/files/little_endian.h"

namespace sparse_matmul::internal {
namespace {

constexpr int kMostSteps = 255;
constexpr int kLeastSteps = 7;  // As in four bits.

// A few roundings to float32, as a share of the weight.
constexpr double kTolerance = 1e-6;

// A step treats denormals as zero, so a scale is never one.
constexpr float kMinScale = std::numeric_limits<float>::min();

// The coarsest, for weights that are not zero.
std::optional<float> FindStep(const std::vector<double>& row) {
  double peak = 0;
  for (const double weight : row) peak = std::max(peak, std::abs(weight));
  if (peak == 0) return kMinScale;
  for (int steps = 1; steps <= kMostSteps && peak >= steps * kMinScale;
       ++steps) {
    const auto is_whole = [per_unit = steps / peak](double weight) {
      const double count = weight * per_unit;
      return std::abs(count - std::rint(count)) <= kTolerance * std::abs(count);
    };
    if (std::all_of(row.begin(), row.end(), is_whole))
      return static_cast<float>(peak / steps);
  }
  return std::nullopt;
}

int CountSteps(double weight, float step) {
  return static_cast<int>(std::lrint(weight / step));
}

}  // namespace

std::optional<Grid> FindGrid(const BlockCsr& weights) {
  Grid grid;
  size_t count = 0;
  std::vector<double> row;
  for (int i = 0; i < weights.rows; ++i) {
    row.clear();
    ForEachInRow(weights, i, [&](int /*col*/, const uint8_t* element) {
      if (const auto weight = LoadLittleEndian<float>(element); weight != 0)
        row.push_back(weight);
    });
    const std::optional<float> step = FindStep(row);
    if (!step.has_value()) return std::nullopt;
    grid.steps.push_back(*step);
    for (const double weight : row) {
      grid.lowest = std::min(grid.lowest, CountSteps(weight, *step));
      grid.highest = std::max(grid.highest, CountSteps(weight, *step));
    }
    count += row.size();
  }
  if (std::max(grid.highest, -grid.lowest) < kLeastSteps ||
      count <= size_t{kThinCols} * weights.rows)
    return std::nullopt;
  return grid;
}

Matrix KeepIntegers(const BlockCsr& weights, const Grid& grid, ElementType type,
                    InputType input) {
  const size_t count = weights.values.size() / sizeof(float);
  Matrix matrix{
      {type, weights.rows, weights.cols, weights.block, weights.row_starts,
       weights.block_cols, std::vector<uint8_t>(count * SizeOf(type))},
      grid.steps,
      type == ElementType::kInt8 ? kMaxInt8 : kMaxFixed16,
      {}};
  if (type == ElementType::kFixed16) matrix.input_type = input;
  uint8_t* const integers = matrix.weights.values.data();
  for (int row = 0; row < weights.rows; ++row) {
    int norm = 1;
    ForEachInRow(weights, row, [&](int /*col*/, const uint8_t* element) {
      const int integer =
          CountSteps(LoadLittleEndian<float>(element), grid.steps[row]);
      const size_t index = (element - weights.values.data()) / sizeof(float);
      if (IsByte(type)) {
        integers[index] = static_cast<uint8_t>(integer);
      } else {
        StoreLittleEndian(static_cast<int16_t>(integer), integers, index);
      }
      norm += std::abs(integer);
    });
    matrix.input_limit = std::min(matrix.input_limit,
                                  std::numeric_limits<int32_t>::max() / norm);
  }
  return matrix;
}

}  // namespace sparse_matmul::internal
