#include "layers/model/linear_task.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "layers/tiling.h"

namespace sparse_matmul::internal {
namespace {

// Smaller inputs are scaled as if they reached this, or the scale would
// overflow.
constexpr float kSmallestPeak = 1e-30F;

std::vector<Lane> TileRanges(const BlockCsr& matrix,
                             const std::vector<Range>& ranges) {
  std::vector<Lane> lanes;
  for (const Range rows : ranges) {
    std::vector<Lane> more = TileRows(matrix, rows);
    std::move(more.begin(), more.end(), std::back_inserter(lanes));
  }
  return lanes;
}

AlignedVector<float> FloatColumns(const Matrix& matrix,
                                  const std::vector<Range>& ranges) {
  const BlockCsr& weights = matrix.weights;
  AlignedVector<float> columns;
  for (const Range rows : ranges) {
    const size_t first = columns.size();
    const size_t count = rows.size();
    columns.resize(first + count * weights.cols);
    for (int row = rows.begin; row < rows.end; ++row) {
      ForEachInRow(weights, row, [&](int col, const uint8_t* element) {
        float& weight = columns[first + col * count + (row - rows.begin)];
        ToFloats({weights.type}, element, 1, &weight);
        if (!matrix.row_scales.empty()) weight *= matrix.row_scales[row];
      });
    }
  }
  return columns;
}

ptrdiff_t WholeVectors(int count) {
  return ptrdiff_t{DivideRoundingUp(count, kWordsInVector)} * kWordsInVector;
}

}  // namespace

LinearTask::LinearTask(const Linear& linear, std::vector<Range> rows,
                       std::optional<Unary> activation, Location input,
                       Location output, const KernelTable& kernels)
    : linear_(linear),
      kernels_(kernels),
      rows_(std::move(rows)),
      activation_(activation),
      input_(input),
      output_(output) {
  if (IsThin()) {
    columns_ = FloatColumns(linear.matrix, rows_);
    return;
  }
  packed_ =
      PackedRows(weights(), Hull(), TileRanges(weights(), rows_), kernels);
  batch_ = std::min(linear.positions, kMaxColumns);
  bias_ = packed_.BySlot(linear.bias);
  if (IsFixed()) row_scales_ = packed_.BySlot(linear.matrix.row_scales);
  if (activation.has_value() && activation->function == UnaryFunction::kRelu &&
      linear.matrix.diagonal.empty()) {
    relu_ = true;
    activation_.reset();
  }
}

size_t LinearTask::quantized_size() const {
  return IsFixed() ? batch_ * WholeVectors(weights().cols) : 0;
}

void LinearTask::Run(const Frame& frame) const {
  const ptrdiff_t rows = weights().rows;
  const ptrdiff_t cols = weights().cols;
  for (int first = 0; first < linear_.positions; first += batch_) {
    const int batch = std::min(batch_, linear_.positions - first);
    const float* input = frame[input_] + first * cols;
    float* output = frame[output_] + first * rows;
    if (IsThin()) {
      RunThin(input, output);
    } else {
      RunPacked(input, batch, output, frame);
    }
    for (int b = 0; b < batch && !linear_.matrix.diagonal.empty(); ++b) {
      for (const Range range : rows_) {
        for (ptrdiff_t row = range.begin, count = 0; row < range.end;
             row += count) {
          count = std::min(range.end - row, cols - row % cols);
          kernels_.add_products(
              &linear_.matrix.diagonal[row], input + b * cols + row % cols,
              static_cast<int>(count), output + b * rows + row);
        }
      }
    }
    if (!activation_.has_value()) continue;
    const auto [function, alpha, beta] = *activation_;
    for (int b = 0; b < batch; ++b) {
      for (const Range range : rows_) {
        float* values = output + b * rows + range.begin;
        kernels_.unary[static_cast<int>(function)](values, range.size(), alpha,
                                                   beta, values);
      }
    }
  }
}

void LinearTask::RunThin(const float* input, float* output) const {
  const float* columns = columns_.data();
  for (const auto [begin, end] : rows_) {
    kernels_.add_columns(columns, input, weights().cols, &linear_.bias[begin],
                         end - begin, output + begin);
    columns += static_cast<ptrdiff_t>(end - begin) * weights().cols;
  }
}

void LinearTask::RunPacked(const float* input, int batch, float* output,
                           const Frame& frame) const {
  const int cols = weights().cols;
  ProductOperands operands;
  operands.input = input;
  operands.input_stride = cols;
  operands.initial = bias_.data();
  operands.output = output + Hull().begin;
  operands.output_stride = weights().rows;
  operands.relu = relu_;
  if (IsFixed()) {
    // Every worker scales the whole input by its peak, so the result does not
    // depend on how the rows are shared. A peak that is not finite makes every
    // output so.
    operands.input = frame.quantized;
    operands.input_stride = WholeVectors(cols);
    operands.row_scales = row_scales_.data();
    const auto limit = static_cast<float>(linear_.matrix.input_limit);
    for (int b = 0; b < batch; ++b, input += cols) {
      const float peak =
          std::max(kernels_.max_magnitude(input, cols), kSmallestPeak);
      kernels_.quantize(input, cols, limit / peak,
                        frame.quantized + b * operands.input_stride);
      operands.column_scales[b] = peak / limit;
    }
  }
  packed_.Multiply(operands, batch, frame.sweep);
}

}  // namespace sparse_matmul::internal
