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

void RoundRow(const BlockCsr& weights, int row, Matrix& matrix) {
  const double scale = FinestScale(weights, row, matrix.weights.type);
  double energy = 0;
  double correlation = 0;
  ForEachInRow(weights, row, [&](int /*col*/, const uint8_t* element) {
    const double weight = LoadLittleEndian<float>(element);
    const auto integer = RoundAndSaturate<int8_t>(weight / scale);
    matrix.weights.values[(element - weights.values.data()) / sizeof(float)] =
        static_cast<uint8_t>(integer);
    energy += integer * integer;
    correlation += integer * weight;
  });
  // The least-squares scale for these integers.
  const double best = energy > 0 ? correlation / energy : 0;
  matrix.row_scales[row] = static_cast<float>(std::max(best, kMinScale));
}

}  // namespace

double FinestScale(const BlockCsr& weights, int row, ElementType type) {
  // Rounding two weights adds at most one to their sum.
  constexpr double kPairLimit = kMaxPairSum - 0.5;
  double scale = kMinScale;
  const int span = PairSpan(weights);
  int pair = 0;
  double pair_sum = 0;
  ForEachInRow(weights, row, [&](int col, const uint8_t* element) {
    const double weight = LoadLittleEndian<float>(element);
    pair_sum = col / span == pair ? pair_sum + weight : weight;
    pair = col / span;
    scale = std::max(scale, std::abs(weight) / kMaxInt8);
    if (type == ElementType::kInt8)
      scale = std::max(scale, std::abs(pair_sum) / kPairLimit);
  });
  return scale;
}

int LimitInputs(const BlockCsr& integers) {
  int limit = integers.type == ElementType::kInt8 ? kMaxInt8 : kMaxFixed16;
  for (int row = 0; row < integers.rows; ++row) {
    int norm = 0;
    ForEachInRow(integers, row, [&](int /*col*/, const uint8_t* element) {
      norm += std::abs(static_cast<int8_t>(*element));
    });
    limit = std::min(limit,
                     std::numeric_limits<int32_t>::max() / std::max(norm, 1));
  }
  return limit;
}

Matrix ToInt8(const BlockCsr& weights, ElementType type) {
  Matrix matrix;
  matrix.weights = {
      type,
      weights.rows,
      weights.cols,
      weights.block,
      weights.row_starts,
      weights.block_cols,
      std::vector<uint8_t>(weights.values.size() / sizeof(float))};
  matrix.row_scales.resize(weights.rows);
  for (int row = 0; row < weights.rows; ++row) RoundRow(weights, row, matrix);
  matrix.input_limit = LimitInputs(matrix.weights);
  return matrix;
}

}  // namespace sparse_matmul::internal
