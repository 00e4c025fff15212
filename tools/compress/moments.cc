#include "tools/compress/moments.h"

#include <algorithm>

#include "Eigen/Core"
#include "layers/model/graph/encode.h"
#include "tools/compress/multiply.h"

namespace sparse_matmul::internal {
namespace {

using Eigen::Map;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// A triangle is multiplied in bands this wide, which skips most of its zeros.
constexpr int kBand = 48;

// `weights` has a column for each output.
double Power(const MatrixXd& weights, const VectorXd& bias,
             const Moments& inputs) {
  const auto samples = static_cast<double>(inputs.samples);
  double variance = 0;
  VectorXd mean = bias;
  for (const auto& [first, size, sums, products] : inputs.segments) {
    const MatrixXd part = weights.middleRows(first, size);
    const VectorXd shift =
        part.transpose() * Map<const VectorXd>(sums.data(), size) / samples;
    const Map<const MatrixXd> lower(products.data(), size, size);
    MatrixXd spread(size, part.cols());
    for (int top = 0; top < size; top += kBand) {
      const int rows = std::min(kBand, size - top);
      Multiply(lower.block(top, 0, rows, top + rows), part.topRows(top + rows),
               spread.middleRows(top, rows));
    }
    // The upper triangle adds as much again, but the diagonal counts once.
    const double squares = 2 * part.cwiseProduct(spread).sum() -
                           lower.diagonal().dot(part.rowwise().squaredNorm());
    variance += squares / samples - shift.squaredNorm();
    mean += shift;
  }
  return std::max(variance, 0.0) + mean.squaredNorm();
}

// Of `layer`, less `other` if there is one.
double Power(const Linear& layer, const Linear* other, const Moments& inputs) {
  constexpr int kRowsAtOnce = 64;
  const int rows = layer.matrix.weights.rows;
  const Segment& last = inputs.segments.back();
  double power = 0;
  for (int top = 0; top < rows; top += kRowsAtOnce) {
    const int count = std::min(kRowsAtOnce, rows - top);
    MatrixXd weights = MatrixXd::Zero(last.first + last.size, count);
    VectorXd bias = VectorXd::Zero(count);
    const auto add = [&](const Linear& linear, double sign) {
      for (int i = 0; i < count; ++i) {
        const std::vector<double> row = DecodeRow(linear.matrix, top + i);
        weights.col(i).head(inputs.cols) +=
            sign * Map<const VectorXd>(row.data(), inputs.cols);
        bias[i] += sign * DecodeBias(linear, top + i);
      }
    };
    add(layer, 1);
    if (other != nullptr) add(*other, -1);
    power += Power(weights, bias, inputs);
  }
  return power;
}

}  // namespace

Moments::Moments(int inputs, int widest) : cols(inputs) {
  const int grains = DivideRoundingUp(cols, kSegmentGrain);
  const int count =
      DivideRoundingUp(grains, std::max(widest / kSegmentGrain, 1));
  const auto start = [&](int64_t i) {
    return static_cast<int>(grains * i / count) * kSegmentGrain;
  };
  for (int i = 0; i < count; ++i) {
    const size_t size = start(i + 1) - start(i);
    segments.push_back({start(i), static_cast<int>(size),
                        std::vector<double>(size),
                        std::vector<double>(size * size)});
  }
}

void Moments::Add(const float* vectors, int count, size_t stride, int times) {
  const double weight = times;
  const Map<const Eigen::MatrixXf, 0, Eigen::OuterStride<>> all(
      vectors, cols, count, Eigen::OuterStride<>(stride));
  for (auto& [first, size, sums, products] : segments) {
    const int real = std::min(size, cols - first);
    const MatrixXd part = all.middleRows(first, real).cast<double>();
    Map<VectorXd>(sums.data(), real) += weight * VectorXd(part.rowwise().sum());
    Map<MatrixXd> lower(products.data(), size, size);
    MatrixXd band(real, kBand);
    for (int left = 0; left < real; left += kBand) {
      const int rows = real - left;
      const int width = std::min(kBand, rows);
      Multiply(part.bottomRows(rows), part.middleRows(left, width).transpose(),
               band.topLeftCorner(rows, width));
      for (int i = 0; i < width; ++i) {
        lower.col(left + i).segment(left + i, rows - i) +=
            weight * band.col(i).segment(i, rows - i);
      }
    }
  }
  samples += int64_t{count} * times;
}

double Moments::MeanSquare() const {
  double sum = 0;
  for (const Segment& segment : segments) {
    for (size_t i = 0; i < segment.products.size(); i += segment.size + 1)
      sum += segment.products[i];
  }
  return sum / static_cast<double>(samples) / cols;
}

double OutputPower(const Linear& layer, const Moments& inputs) {
  return Power(layer, nullptr, inputs);
}

double ErrorPower(const Linear& exact, const Linear& approximate,
                  const Moments& inputs) {
  return Power(exact, &approximate, inputs);
}

}  // namespace sparse_matmul::internal
