#include "tools/compress/column_scaling.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <utility>

#include "layers/files/little_endian.h"

namespace sparse_matmul::internal {
namespace {

// An input that these data leave idle may not be so in others. Each counts as
// having this share of the median power too.
constexpr double kLeastPower = 0.1;

// Offsets round a quiet signal as coarsely as a loud one, so they must at least
// bring the error down to this share.
constexpr double kWorthCentring = 0.9;

// Of a scale, beside the largest.
constexpr double kSmallestScale = 1e-6;

std::vector<double> ColumnNorms(absl::Span<const BlockCsr* const> readers) {
  std::vector<double> norms(readers[0]->cols);
  for (const BlockCsr* weights : readers) {
    for (int row = 0; row < weights->rows; ++row) {
      ForEachInRow(*weights, row, [&](int col, const uint8_t* element) {
        const double weight = LoadLittleEndian<float>(element);
        norms[col] += weight * weight;
      });
    }
  }
  for (double& norm : norms) norm = std::sqrt(norm);
  return norms;
}

std::vector<double> Spreads(std::vector<double> powers) {
  std::vector<double> active;
  std::copy_if(powers.begin(), powers.end(), std::back_inserter(active),
               [](double power) { return power > 0; });
  std::sort(active.begin(), active.end());
  const double least =
      active.empty() ? 1 : kLeastPower * active[active.size() / 2];
  for (double& power : powers) power = std::sqrt(power + least);
  return powers;
}

// Each column's share in the squares of the rows' steps. A row's largest weight
// sets its step, and a norm of the sixth power is a smooth stand-in for that.
std::vector<double> SharesOfSteps(absl::Span<const BlockCsr* const> readers,
                                  const std::vector<double>& scales) {
  std::vector<double> shares(scales.size());
  std::vector<std::pair<int, double>> squares;
  for (const BlockCsr* weights : readers) {
    for (int row = 0; row < weights->rows; ++row) {
      squares.clear();
      double peak = 0;
      ForEachInRow(*weights, row, [&](int col, const uint8_t* element) {
        const double weight = LoadLittleEndian<float>(element) / scales[col];
        squares.emplace_back(col, weight * weight);
        peak = std::max(peak, weight * weight);
      });
      if (peak == 0) continue;
      double sum = 0;
      for (auto& [col, square] : squares) {
        square /= peak;
        square *= square * square;
        sum += square;
      }
      for (const auto& [col, power] : squares)
        shares[col] += peak * power / sum;
    }
  }
  return shares;
}

void Normalise(std::vector<double>& scales) {
  const double largest = *std::max_element(scales.begin(), scales.end());
  for (double& scale : scales)
    scale = largest > 0 ? std::max(scale / largest, kSmallestScale) : 1;
}

// The weights' noise is the scaled inputs' power times the rows' squared steps.
// It is least where each column has the same share of both.
void FitToSteps(absl::Span<const BlockCsr* const> readers,
                const std::vector<double>& spreads,
                std::vector<double>& scales) {
  constexpr int kRounds = 6;
  for (int round = 0; round < kRounds; ++round) {
    const std::vector<double> shares = SharesOfSteps(readers, scales);
    for (size_t i = 0; i < scales.size(); ++i) {
      const double spread = spreads[i] * scales[i];
      scales[i] *=
          std::sqrt(std::sqrt(std::sqrt(shares[i] / (spread * spread))));
    }
    Normalise(scales);
  }
}

}  // namespace

ColumnScaling ChooseColumnScaling(absl::Span<const BlockCsr* const> readers,
                                  ElementType type, const Moments& inputs) {
  // What is left of a constant's variance by the rounding of its sums.
  constexpr double kDust = 1e-12;
  const auto samples = static_cast<double>(inputs.samples);
  std::vector<float> means;
  std::vector<double> powers;
  std::vector<double> variances;
  for (const auto& [first, size, sums, products] : inputs.segments) {
    for (int i = 0; i < std::min(size, inputs.cols - first); ++i) {
      const double mean = sums[i] / samples;
      const double power = products[i * (size_t{1} + size)] / samples;
      const double variance = power - mean * mean;
      means.push_back(static_cast<float>(mean));
      powers.push_back(power);
      variances.push_back(variance > kDust * power ? variance : 0);
    }
  }
  const std::vector<double> norms = ColumnNorms(readers);
  const auto error = [&](const std::vector<double>& spreads) {
    return std::inner_product(norms.begin(), norms.end(), spreads.begin(), 0.0);
  };
  ColumnScaling scaling;
  std::vector<double> spreads = Spreads(powers);
  if (std::vector<double> centred = Spreads(variances);
      error(centred) < kWorthCentring * error(spreads)) {
    spreads.swap(centred);
    scaling.offsets = means;
  }
  std::vector<double> scales(norms.size());
  for (size_t i = 0; i < scales.size(); ++i)
    scales[i] = std::sqrt(norms[i] / spreads[i]);
  Normalise(scales);
  if (type == ElementType::kInt8x16) FitToSteps(readers, spreads, scales);
  scaling.scales.assign(scales.begin(), scales.end());
  return scaling;
}

}  // namespace sparse_matmul::internal
