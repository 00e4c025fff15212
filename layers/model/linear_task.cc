#include "layers/model/linear_task.h"

#include <algorithm>

#include "layers/tiling.h"

namespace sparse_matmul::internal {
namespace {

// Smaller inputs are scaled as if they reached this, or the scale would
// overflow.
constexpr float kSmallestPeak = 1e-30F;

}  // namespace

LinearTask::LinearTask(const Linear& linear, Range rows, Location input,
                       Location output, const KernelTable& kernels)
    : linear_(linear),
      kernels_(kernels),
      rows_(rows),
      input_(input),
      output_(output + rows.begin),
      packed_(linear.matrix.weights, rows,
              TileRows(linear.matrix.weights, rows), kernels),
      initial_(packed_.BySlot(linear.bias)) {
  if (IsFixed()) std::fill(initial_.begin(), initial_.end(), 0);
}

void LinearTask::Run(const Frame& frame) const {
  if (IsFixed()) return RunFixed(frame);
  ProductOperands operands;
  operands.input = frame[input_];
  operands.initial = initial_.data();
  operands.output = frame[output_];
  packed_.Multiply(operands, 1, frame.sweep);
}

// Every worker scales the whole input by its peak, so the result does not
// depend on how the rows are shared. A peak that is not finite makes every
// output NaN.
void LinearTask::RunFixed(const Frame& frame) const {
  const Matrix& matrix = linear_.matrix;
  const float* input = frame[input_];
  const int cols = matrix.weights.cols;
  const auto limit = static_cast<float>(matrix.input_limit);
  const float peak =
      std::max(kernels_.max_magnitude(input, cols), kSmallestPeak);
  kernels_.quantize(input, cols, limit / peak, frame.quantized);

  ProductOperands operands;
  operands.input = frame.quantized;
  operands.initial = initial_.data();
  operands.output = frame.sums;
  operands.output_type = ElementType::kFixed32;
  packed_.Multiply(operands, 1, frame.sweep);

  kernels_.dequantize(frame.sums, &matrix.row_scales[rows_.begin], peak / limit,
                      &linear_.bias[rows_.begin], rows_.size(), frame[output_]);
}

}  // namespace sparse_matmul::internal
