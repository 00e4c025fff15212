#include "layers/model/graph/fixed16.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <vector>

#include "layers/files/little_endian.h"
#include "sparse_matmul/internal/rounding.h"

namespace sparse_matmul::internal {
namespace {

// The ratio of an input's peak to its RMS that the scales are tuned for. Other
// inputs lose a little precision, and still cannot overflow.
constexpr double kCrestFactor = 6;

// A step treats denormals as zero, so a scale is never one.
constexpr double kMinScale = std::numeric_limits<float>::min();

// Sums are in double, where no float's square overflows or vanishes.
struct RowStats {
  double nonzeros = 0;
  double peak = 0;
  double norm = 0;    // The sum of magnitudes.
  double energy = 0;  // The sum of squares.
};

RowStats MeasureRow(const BlockCsr& weights, int row) {
  RowStats stats;
  ForEachInRow(weights, row, [&](int /*col*/, const uint8_t* element) {
    const double magnitude = std::abs(LoadLittleEndian<float>(element));
    stats.nonzeros += magnitude > 0 ? 1 : 0;
    stats.peak = std::max(stats.peak, magnitude);
    stats.norm += magnitude;
    stats.energy += magnitude * magnitude;
  });
  return stats;
}

// The largest sum of integer magnitudes that a row may have.
int MaxNorm(int input_limit) {
  return std::numeric_limits<int32_t>::max() / input_limit;
}

// The finest scale that fits both int16 and the accumulator, rounding aside.
double FinestScale(const RowStats& row, int input_limit) {
  return std::max(row.peak / kMaxFixed16, row.norm / MaxNorm(input_limit));
}

// Proportional to the sum of the rows' noise-to-signal ratios. Rounding to a
// step adds noise in proportion to the square of that step.
double Noise(const std::vector<RowStats>& rows, InputType input,
             int input_limit) {
  double input_step = kCrestFactor / input_limit;
  if (input == InputType::kHalves) input_step /= 2 * input_limit;
  double noise = 0;
  for (const RowStats& row : rows) {
    if (row.energy == 0) continue;
    const double weight_step = FinestScale(row, input_limit);
    noise += input_step * input_step +
             row.nonzeros * weight_step * weight_step / row.energy;
  }
  return noise;
}

int ChooseInputLimit(const std::vector<RowStats>& rows, InputType input) {
  // Noise falls to one shallow minimum as the limit does, and rises after it.
  int limit = kMaxFixed16;
  double noise = Noise(rows, input, limit);
  for (int lower = limit * 7 / 8; lower > 0; lower = lower * 7 / 8) {
    const double lower_noise = Noise(rows, input, lower);
    if (lower_noise >= noise) break;
    limit = lower;
    noise = lower_noise;
  }
  return limit;
}

// Fills one row of `matrix`, whose input limit is set.
void RoundRow(const BlockCsr& weights, int row, const RowStats& stats,
              Matrix& matrix) {
  const int max_norm = MaxNorm(matrix.input_limit);
  double scale = std::max(FinestScale(stats, matrix.input_limit), kMinScale);
  while (true) {
    double norm = 0;
    double energy = 0;
    double correlation = 0;
    ForEachInRow(weights, row, [&](int /*col*/, const uint8_t* element) {
      const double weight = LoadLittleEndian<float>(element);
      const auto integer = RoundAndSaturate<int16_t>(weight / scale);
      StoreLittleEndian(integer, matrix.weights.values.data(),
                        (element - weights.values.data()) / sizeof(float));
      norm += std::abs(integer);
      energy += integer * integer;
      correlation += integer * weight;
    });
    if (norm <= max_norm) {
      // The least-squares scale for these integers. It matters when weights are
      // alike, and so all round the same way.
      const double best = energy > 0 ? correlation / energy : 0;
      matrix.row_scales[row] = static_cast<float>(std::max(best, kMinScale));
      return;
    }
    // Rounding pushed the row over. The floor on growth bounds the retries.
    scale *= std::max(norm / max_norm, 1.005);
  }
}

}  // namespace

Matrix ToFixed16(const BlockCsr& weights, InputType input) {
  std::vector<RowStats> stats(weights.rows);
  for (int row = 0; row < weights.rows; ++row)
    stats[row] = MeasureRow(weights, row);

  const size_t count = weights.values.size() / sizeof(float);
  Matrix matrix{{ElementType::kFixed16, weights.rows, weights.cols,
                 weights.block, weights.row_starts, weights.block_cols,
                 std::vector<uint8_t>(count * sizeof(int16_t))},
                std::vector<float>(weights.rows),
                ChooseInputLimit(stats, input),
                {}};
  matrix.input_type = input;
  for (int row = 0; row < weights.rows; ++row)
    RoundRow(weights, row, stats[row], matrix);
  return matrix;
}

}  // namespace sparse_matmul::internal
