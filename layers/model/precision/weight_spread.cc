#include "layers/model/precision/weight_spread.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numeric>
#include <vector>

#include "layers/files/little_endian.h"

namespace sparse_matmul::internal {
namespace {

// Up to one weight in this many may be an outlier.
constexpr size_t kOutlierShare = 8;

double Mean(const double* begin, const double* end) {
  return std::accumulate(begin, end, 0.0) / static_cast<double>(end - begin);
}

// `squares` are those of a row's non-zero weights. It reorders them.
void MeasureRow(std::vector<double>& squares, WeightSpread& spread) {
  const double peak =
      std::sqrt(*std::max_element(squares.begin(), squares.end()));
  const size_t count = squares.size();
  const size_t outliers =
      std::min(std::max<size_t>(count / kOutlierShare, 1), count - 1);
  double* const end = squares.data() + count - outliers;
  std::nth_element(squares.data(), end, squares.data() + count);
  const double rest = std::sqrt(Mean(squares.data(), end));
  spread.outlier = std::max(spread.outlier, peak / rest);
  spread.faintest = std::min(spread.faintest, rest);
  spread.largest = std::max(spread.largest, peak);
}

// Sums over a column's non-zero weights.
struct Column {
  int count = 0;
  double energy = 0;
  // Each row has its own scale, so here a weight counts beside its row's RMS.
  double relative_energy = 0;
};

// Also fills in what `spread` says of rows.
std::vector<Column> MeasureColumns(const BlockCsr& weights,
                                   WeightSpread& spread) {
  std::vector<Column> columns(weights.cols);
  std::vector<double> squares;
  std::vector<int> places;
  std::vector<double> row_sums;
  for (int row = 0; row < weights.rows; ++row) {
    squares.clear();
    places.clear();
    double sum = 0;
    ForEachInRow(weights, row, [&](int col, const uint8_t* element) {
      const double weight = LoadLittleEndian<float>(element);
      if (weight == 0) return;
      squares.push_back(weight * weight);
      places.push_back(col);
      sum += weight;
    });
    if (squares.empty()) continue;
    const double mean = Mean(squares.data(), squares.data() + squares.size());
    for (size_t i = 0; i < places.size(); ++i) {
      Column& column = columns[places[i]];
      ++column.count;
      column.energy += squares[i];
      column.relative_energy += squares[i] / mean;
    }
    row_sums.push_back(std::abs(sum) /
                       std::sqrt(mean * static_cast<double>(squares.size())));
    MeasureRow(squares, spread);
  }
  if (!row_sums.empty()) {
    double* const median = &row_sums[row_sums.size() / 2];
    std::nth_element(row_sums.data(), median,
                     row_sums.data() + row_sums.size());
    spread.row_sum = *median;
  }
  return columns;
}

}  // namespace

WeightSpread MeasureSpread(const Linear& layer) {
  const BlockCsr& weights = layer.matrix.weights;
  WeightSpread spread;
  for (const auto& [count, energy, relative_energy] :
       MeasureColumns(weights, spread)) {
    if (count == 0) {
      spread.columns = std::numeric_limits<double>::infinity();
      continue;
    }
    spread.columns =
        std::max(spread.columns, std::sqrt(count / relative_energy));
    spread.faintest = std::min(spread.faintest, std::sqrt(energy / count));
  }
  for (const double bias : layer.bias) spread.bias += bias * bias;
  spread.bias = std::sqrt(spread.bias / weights.rows);
  return spread;
}

std::vector<float> EvenOutColumns(BlockCsr& weights) {
  // Keeps the product of a scale and an input clear of the denormals.
  constexpr double kLeastScale = 0x1p-40;
  WeightSpread unused;
  std::vector<float> scales;
  for (const Column& column : MeasureColumns(weights, unused)) {
    if (column.count == 0) {
      scales.push_back(0);
      continue;
    }
    const double size = std::sqrt(column.relative_energy / column.count);
    // The next power of two, up to 1.
    scales.push_back(
        std::ldexp(2.0F, std::ilogb(std::clamp(size, kLeastScale, 0.5))));
  }
  for (int row = 0; row < weights.rows; ++row) {
    ForEachInRow(weights, row, [&](int col, const uint8_t* element) {
      if (scales[col] == 0) return;
      StoreLittleEndian(LoadLittleEndian<float>(element) / scales[col],
                        weights.values.data(),
                        (element - weights.values.data()) / sizeof(float));
    });
  }
  return scales;
}

}  // namespace sparse_matmul::internal
