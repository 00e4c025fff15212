#include "layers/model/precision/rejected_tones.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "layers/files/little_endian.h"

namespace sparse_matmul::internal {
namespace {

constexpr int kLongestFrame = 4096;
constexpr double kLeastResponse = 0.01;

// The frequencies are tried in groups of this many, one group for each column.
// That is close enough to land in the narrowest notch.
constexpr int kGroup = 8;

// By lag, summed over evenly spaced rows.
std::vector<double> Autocorrelation(const BlockCsr& weights) {
  constexpr int64_t kMostProducts = int64_t{1} << 27;
  const int64_t cols = weights.cols;
  const int64_t stride = weights.rows * cols * cols / 2 / kMostProducts + 1;
  std::vector<double> sums(cols);
  std::vector<double> taps(cols);
  for (int64_t row = 0; row < weights.rows; row += stride) {
    std::fill(taps.begin(), taps.end(), 0);
    ForEachInRow(weights, static_cast<int>(row),
                 [&](int col, const uint8_t* element) {
                   taps[col] = LoadLittleEndian<float>(element);
                 });
    for (int64_t i = 0; i < cols; ++i) {
      const double tap = taps[i];
      if (tap == 0) continue;
      for (int64_t lag = 0; lag < cols - i; ++lag)
        sums[lag] += tap * taps[i + lag];
    }
  }
  return sums;
}

// Of `count` even steps from 0 to pi, and of pi. The C library's could differ
// between machines.
std::vector<double> Cosines(int count) {
  const double step = 3.141592653589793 / count;
  const double square = step * step;
  std::vector<double> cosines = {
      1, 1 - square / 2 * (1 - square / 12 * (1 - square / 30))};
  for (int i = 2; i <= count; ++i)
    cosines.push_back(2 * cosines[1] * cosines[i - 1] - cosines[i - 2]);
  return cosines;
}

}  // namespace

bool RejectsATone(const BlockCsr& weights) {
  if (weights.cols > kLongestFrame) return false;
  const std::vector<double> lags = Autocorrelation(weights);
  const std::vector<double> cosines = Cosines(kGroup * weights.cols - 1);
  for (size_t first = 0; first < cosines.size(); first += kGroup) {
    // The power at a frequency is a series of cosines, summed as Clenshaw does.
    std::array<double, kGroup> last{};
    std::array<double, kGroup> before{};
    for (size_t lag = lags.size() - 1; lag > 0; --lag) {
      for (int i = 0; i < kGroup; ++i) {
        const double next =
            2 * (lags[lag] + cosines[first + i] * last[i]) - before[i];
        before[i] = last[i];
        last[i] = next;
      }
    }
    for (int i = 0; i < kGroup; ++i) {
      const double power = lags[0] + cosines[first + i] * last[i] - before[i];
      if (power < kLeastResponse * lags[0]) return true;
    }
  }
  return false;
}

}  // namespace sparse_matmul::internal
