#include "layers/model/precision/weak_directions.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "layers/files/little_endian.h"

namespace sparse_matmul::internal {
namespace {

constexpr size_t kLongestSide = 1024;

// Of a line's energy, the share that the lines before it do not explain. Under
// the first it is their sum but for rounding, and under the second it is 30 dB
// from that.
constexpr double kDependent = 1e-9;
constexpr double kWeak = 1e-3;

// Of those that have any weight.
bool HasFewerRowsThanColumns(const BlockCsr& weights) {
  std::vector<bool> rows(weights.rows);
  std::vector<bool> cols(weights.cols);
  for (int row = 0; row < weights.rows; ++row) {
    ForEachInRow(weights, row, [&](int col, const uint8_t* element) {
      if (LoadLittleEndian<float>(element) != 0) rows[row] = cols[col] = true;
    });
  }
  return std::count(rows.begin(), rows.end(), true) <
         std::count(cols.begin(), cols.end(), true);
}

// The inner products of the rows, or of the columns: the lower half of a
// square. Long lines are sampled.
std::vector<double> InnerProducts(const BlockCsr& weights, bool by_rows) {
  const size_t count = by_rows ? weights.rows : weights.cols;
  const size_t length = by_rows ? weights.cols : weights.rows;
  const size_t stride = std::max<size_t>(length / (2 * kLongestSide), 1);
  std::vector<float> across((length + stride - 1) / stride * count);
  for (int row = 0; row < weights.rows; ++row) {
    // Each row is rounded to a scale of its own.
    float peak = std::numeric_limits<float>::min();
    ForEachInRow(weights, row, [&](int /*col*/, const uint8_t* element) {
      peak = std::max(peak, std::abs(LoadLittleEndian<float>(element)));
    });
    ForEachInRow(weights, row, [&](int col, const uint8_t* element) {
      const size_t place = by_rows ? col : row;
      if (place % stride != 0) return;
      across[place / stride * count + (by_rows ? row : col)] =
          LoadLittleEndian<float>(element) / peak;
    });
  }
  std::vector<double> products(count * count);
  for (size_t i = 0; i < count; ++i) {
    double* const sums = &products[i * count];
    for (size_t first = 0; first < across.size(); first += count) {
      const double own = across[first + i];
      for (size_t j = 0; j <= i; ++j) sums[j] += own * across[first + j];
    }
  }
  return products;
}

}  // namespace

bool HasWeakDirections(const BlockCsr& weights) {
  const bool by_rows = HasFewerRowsThanColumns(weights);
  const size_t count = by_rows ? weights.rows : weights.cols;
  const size_t area = static_cast<size_t>(weights.rows) * weights.cols;
  if (count > kLongestSide || 2 * weights.values.size() < area * sizeof(float))
    return false;
  std::vector<double> products = InnerProducts(weights, by_rows);
  std::vector<double> energies(count);
  for (size_t i = 0; i < count; ++i) energies[i] = products[i * count + i];

  // Takes each line out of the later ones, as in Cholesky's method.
  size_t weak = 0;
  std::vector<double> overlaps(count);
  for (size_t k = 0; k < count; ++k) {
    if (energies[k] == 0) continue;
    const double left = products[k * count + k];
    if (left < kDependent * energies[k]) return true;
    if (left < kWeak * energies[k]) ++weak;
    for (size_t i = k + 1; i < count; ++i) {
      double* const row = &products[i * count];
      overlaps[i] = row[k];
      const double share = row[k] / left;
      for (size_t j = k + 1; j <= i; ++j) row[j] -= share * overlaps[j];
    }
  }
  // By chance, the last few lines of a square matrix are weak.
  return weak >= 4 + count / 25;
}

}  // namespace sparse_matmul::internal
