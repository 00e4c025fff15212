#include "layers/model/graph/int8.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <vector>

#include "layers/files/little_endian.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/rounding.h"

namespace sparse_matmul::internal {
namespace {

// A step treats denormals as zero, so a scale is never one.
constexpr double kMinScale = std::numeric_limits<float>::min();

double FinestScale(const BlockCsr& weights, int row) {
  // Rounding two weights adds at most one to their sum.
  constexpr double kPairLimit = kMaxPairSum - 0.5;
  double scale = kMinScale;
  // The columns in which a pair lies. 2:4 tiles pair the weights that they
  // keep.
  const int span = weights.block.two_four ? 4 : 2;
  int pair = 0;
  double pair_sum = 0;
  ForEachInRow(weights, row, [&](int col, const uint8_t* element) {
    const double weight = LoadLittleEndian<float>(element);
    pair_sum = col / span == pair ? pair_sum + weight : weight;
    pair = col / span;
    scale = std::max(
        {scale, std::abs(weight) / kMaxInt8, std::abs(pair_sum) / kPairLimit});
  });
  return scale;
}

// Fills one row of `matrix`, and lowers its input limit if the row needs that.
void RoundRow(const BlockCsr& weights, int row, Matrix& matrix) {
  const double scale = FinestScale(weights, row);
  int norm = 0;
  double energy = 0;
  double correlation = 0;
  ForEachInRow(weights, row, [&](int /*col*/, const uint8_t* element) {
    const double weight = LoadLittleEndian<float>(element);
    const auto integer = RoundAndSaturate<int8_t>(weight / scale);
    matrix.weights.values[(element - weights.values.data()) / sizeof(float)] =
        static_cast<uint8_t>(integer);
    norm += std::abs(integer);
    energy += integer * integer;
    correlation += integer * weight;
  });
  // The least-squares scale for these integers.
  const double best = energy > 0 ? correlation / energy : 0;
  matrix.row_scales[row] = static_cast<float>(std::max(best, kMinScale));
  matrix.input_limit =
      std::min(matrix.input_limit,
               std::numeric_limits<int32_t>::max() / std::max(norm, 1));
}

}  // namespace

Matrix ToInt8(const BlockCsr& weights) {
  Matrix matrix;
  matrix.weights = {
      ElementType::kInt8,
      weights.rows,
      weights.cols,
      weights.block,
      weights.row_starts,
      weights.block_cols,
      std::vector<uint8_t>(weights.values.size() / sizeof(float))};
  matrix.row_scales.resize(weights.rows);
  matrix.input_limit = kMaxInt8;
  for (int row = 0; row < weights.rows; ++row) RoundRow(weights, row, matrix);
  return matrix;
}

}  // namespace sparse_matmul::internal
