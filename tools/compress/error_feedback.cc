#include "tools/compress/error_feedback.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "Eigen/Cholesky"
#include "Eigen/Core"
#include "layers/files/little_endian.h"
#include "layers/model/graph/int8.h"
#include "numerics/kernels/kernel_table.h"

namespace sparse_matmul::internal {
namespace {

using Eigen::MatrixXd;

// Uncorrelated inputs of this relative power stand for what the data have not
// shown. Without them, errors would grow in the directions that seem unused.
constexpr double kDamping = 0.01;
// And this much more, if there were only as many samples as inputs.
constexpr double kDampingIfScarce = 0.1;

// Beside the mean square. It keeps the Hessian well conditioned.
constexpr double kLeastVariance = 1e-6;

// Block rows that store this share of a segment all use one factorisation.
constexpr double kNearlyDense = 0.8;

// What errors in the weights of one segment cost, once its inputs are scaled.
MatrixXd Hessian(const Segment& segment, const Calibration::Layer& inputs,
                 const ColumnScaling& scaling) {
  const int size = std::min(segment.size, inputs.fit.cols - segment.first);
  const auto samples = static_cast<double>(inputs.fit.samples);
  const float* scales = &scaling.scales[segment.first];
  MatrixXd hessian(size, size);
  double usual = 0;
  for (int j = 0; j < size; ++j) {
    for (int i = j; i < size; ++i) {
      hessian(i, j) = hessian(j, i) =
          segment.products[size_t{1} * j * segment.size + i] * scales[i] *
          scales[j];
    }
    // The bias makes up for these data's mean, but other data's will differ. So
    // the mean stays in the Hessian, and is only left out of its usual size.
    const double sum =
        scaling.offsets.empty() ? 0 : segment.sums[j] * scales[j];
    usual += (hessian(j, j) - sum * sum / samples) / size;
  }
  usual = std::max(usual, kLeastVariance * hessian.trace() / size);
  if (!(usual > 0)) return MatrixXd::Identity(size, size);
  hessian /= usual;
  // Unlike the others, held-out samples are counted once each.
  const double seen = 3.0 * static_cast<double>(inputs.held_out.samples);
  hessian.diagonal().array() += kDamping + kDampingIfScarce * size / seen;
  return hessian;
}

// Rounds the weights that lie in one segment.
class SegmentRounder {
 public:
  // `weights` have had their columns' scales. `result` has its row scales.
  SegmentRounder(const BlockCsr& weights, int first, MatrixXd hessian,
                 Matrix& result)
      : weights_(weights),
        cols_{first, first + static_cast<int>(hessian.rows())},
        hessian_(std::move(hessian)),
        result_(result) {}

  void Round(int block_row) {
    const int top = block_row * weights_.block.height;
    Factorise(StoredColumns(top));
    const int bottom = std::min(top + weights_.block.height, weights_.rows);
    for (int row = top; row < bottom; ++row) RoundRow(row);
  }

 private:
  template <typename Visitor>
  void ForEachWeight(int row, Visitor visit) const {
    ForEachInRow(weights_, row, [&](int col, const uint8_t* element) {
      if (cols_.contains({col, col + 1})) visit(col - cols_.begin, element);
    });
  }

  std::vector<int> StoredColumns(int row) const {
    std::vector<int> cols;
    ForEachWeight(row, [&](int col, const uint8_t*) { cols.push_back(col); });
    if (static_cast<double>(cols.size()) >= kNearlyDense * cols_.size()) {
      cols.resize(cols_.size());
      std::iota(cols.begin(), cols.end(), 0);
    }
    return cols;
  }

  void Factorise(std::vector<int> cols) {
    if (cols == stored_) return;
    stored_ = cols;
    std::stable_sort(cols.begin(), cols.end(), [&](int a, int b) {
      return hessian_(a, a) < hessian_(b, b);
    });
    order_ = std::move(cols);
    factor_ = MatrixXd(hessian_(order_, order_)).llt().matrixL();
  }

  // The cost is the squared norm of the factor's transpose times the errors.
  // Going backwards, each weight brings one more of its terms near zero.
  void RoundRow(int row) {
    const double scale = result_.row_scales[row];
    std::vector<double> exact(cols_.size());
    ForEachWeight(row, [&](int col, const uint8_t* element) {
      exact[col] = LoadLittleEndian<float>(element) / scale;
    });
    const bool has_pairs = result_.weights.type == ElementType::kInt8;
    const int span = PairSpan(weights_);
    std::vector<int> pair_sums(cols_.size());
    std::vector<int> integers(cols_.size());
    const auto count = static_cast<Eigen::Index>(order_.size());
    Eigen::VectorXd errors = Eigen::VectorXd::Zero(count);
    for (Eigen::Index i = count - 1; i >= 0; --i) {
      const int col = order_[i];
      if (exact[col] == 0) continue;
      const double wanted = exact[col] - factor_.col(i).tail(count - i).dot(
                                             errors.tail(count - i)) /
                                             factor_(i, i);
      int& pair_sum = pair_sums[col / span];
      const double least = std::max(-kMaxInt8, -kMaxPairSum - pair_sum);
      const double most = std::min(kMaxInt8, kMaxPairSum - pair_sum);
      integers[col] =
          static_cast<int>(std::clamp(std::nearbyint(wanted), least, most));
      if (has_pairs) pair_sum += integers[col];
      errors[i] = integers[col] - exact[col];
    }
    ForEachWeight(row, [&](int col, const uint8_t* element) {
      const size_t index = (element - weights_.values.data()) / sizeof(float);
      result_.weights.values[index] = static_cast<uint8_t>(integers[col]);
    });
  }

  const BlockCsr& weights_;
  const Range cols_;
  const MatrixXd hessian_;
  Matrix& result_;

  // Of the block row at hand. The loudest column is last in `order_`.
  std::vector<int> stored_;
  std::vector<int> order_;
  MatrixXd factor_;
};

// The float32 layer that computes the same from inputs that have had `scaling`.
std::optional<Linear> Rescaled(Linear layer, const ColumnScaling& scaling) {
  bool fits = true;
  const auto narrow = [&](double value) {
    fits &= std::abs(value) <= std::numeric_limits<float>::max();
    return fits ? static_cast<float>(value) : 0;
  };
  BlockCsr& weights = layer.matrix.weights;
  for (int row = 0; row < weights.rows; ++row) {
    double bias = layer.bias[row];
    ForEachInRow(weights, row, [&](int col, const uint8_t* element) {
      const double weight = LoadLittleEndian<float>(element);
      if (!scaling.offsets.empty()) bias += weight * scaling.offsets[col];
      StoreLittleEndian(narrow(weight / scaling.scales[col]),
                        &weights.values[element - weights.values.data()]);
    });
    layer.bias[row] = narrow(bias);
  }
  if (!fits) return std::nullopt;
  return layer;
}

}  // namespace

std::optional<Linear> RoundWithFeedback(const Linear& layer, ElementType type,
                                        const ColumnScaling& scaling,
                                        const Calibration::Layer& inputs) {
  std::optional<Linear> rescaled = Rescaled(layer, scaling);
  if (!rescaled.has_value()) return std::nullopt;
  const BlockCsr& weights = rescaled->matrix.weights;
  Matrix matrix = ToInt8(weights, type);
  for (const Segment& segment : inputs.fit.segments) {
    SegmentRounder rounder(weights, segment.first,
                           Hessian(segment, inputs, scaling), matrix);
    for (int r = 0; r < weights.block_rows(); ++r) rounder.Round(r);
  }
  matrix.input_limit = LimitInputs(matrix.weights);
  matrix.diagonal = layer.matrix.diagonal;
  matrix.column_scales = scaling.scales;
  matrix.column_offsets = scaling.offsets;
  rescaled->matrix = std::move(matrix);
  return rescaled;
}

}  // namespace sparse_matmul::internal
