#include "layers/model/plan/offload.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <variant>

#include "layers/model/plan/packed_linear.h"
#include "layers/two_four.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "numerics/two_four_word.h"

namespace sparse_matmul::internal {
namespace {

int GroupsOf(const BlockCsr& weights) {
  return DivideRoundingUp(weights.cols, kTwoFour.width);
}

// Whole rows, as in CudaNmWeights. Absent blocks become zeros.
Squeezed ByRows(const BlockCsr& weights) {
  const Squeezed blocks = Squeeze(weights);
  const size_t pair_bytes = 2 * SizeOf(weights.type);
  const size_t groups = GroupsOf(weights);
  const size_t words = DivideRoundingUp(groups, 4);
  Squeezed rows{std::vector<uint8_t>(weights.rows * groups * pair_bytes),
                std::vector<uint16_t>(weights.rows * words, kPaddingWord)};
  for (int row = 0; row < weights.rows; ++row) {
    const size_t end = weights.row_starts[row / 4 + 1];
    for (size_t b = weights.row_starts[row / 4]; b < end; ++b) {
      const size_t group = weights.block_cols[b];
      std::memcpy(&rows.values[(row * groups + group) * pair_bytes],
                  &blocks.values[(4 * b + row % 4) * pair_bytes], pair_bytes);
      const int change =
          (blocks.patterns[b] ^ kPaddingWord) >> row % 4 * 4 & 15;
      rows.patterns[row * words + group / 4] ^= change << group % 4 * 4;
    }
  }
  return rows;
}

}  // namespace

bool CanOffload(const Linear& linear) {
  const BlockCsr& weights = linear.matrix.weights;
  return weights.block.two_four && weights.type != ElementType::kFloat32 &&
         weights.type != ElementType::kFixed16 &&
         weights.type != ElementType::kInt8x16 && weights.cols > kThinCols;
}

absl::StatusOr<Gpu*> GpuFor(const Graph& graph, Device device) {
  if (device == Device::kCpu) return nullptr;
  absl::StatusOr<Gpu*> gpu = OpenGpu();
  for (const Node& node : graph.nodes) {
    const auto* linear = std::get_if<Linear>(&node.operation);
    if (linear != nullptr && CanOffload(*linear)) return gpu;
  }
  return Invalid(
      "the model has no float16, bfloat16 or int8 2:4 matrix, of over four "
      "columns, for CUDA to run. "
      "Convert it with --block 2:4 and --dtype float16, bfloat16 or int8",
      gpu.ok() ? "" : ". Also: ", gpu.status().message());
}

OffloadedLinear::OffloadedLinear(const Linear& linear, bool relu,
                                 const KernelTable& kernels)
    : linear_(linear),
      kernels_(kernels),
      scaler_(linear.matrix, kernels),
      column_bytes_(scaler_.size_in_bytes()),
      gpu_relu_(relu && !Rescales() && linear.matrix.diagonal.empty()),
      cpu_relu_(relu && !gpu_relu_) {}

absl::Status OffloadedLinear::Upload() {
  const Squeezed rows = ByRows(weights());
  const bool bytes = weights().type == ElementType::kInt8;
  CudaNmWeights host;
  host.type = bytes        ? DType::kInt8
              : Rescales() ? DType::kFloat16
                           : DType::kBfloat16;
  host.rows = weights().rows;
  host.cols = GroupsOf(weights()) * kTwoFour.width;
  host.values = rows.values.data();
  host.metadata = rows.patterns.data();
  host.bias = Rescales() ? nullptr : linear_.bias.data();
  host.row_scales = bytes ? linear_.matrix.row_scales.data() : nullptr;
  SM_ASSIGN_OR_RETURN(matrix_, CudaNmMatrix::Create(host, kMaxColumns));
  return absl::OkStatus();
}

absl::Status OffloadedLinear::Multiply(const float* input,
                                       ptrdiff_t input_stride, int columns,
                                       float* output, ptrdiff_t output_stride,
                                       uint8_t* scratch,
                                       HostProduct& host_product) const {
  const size_t size = SizeOf(weights().type);
  std::array<float, kMaxColumns> scales{};
  for (int c = 0; c < columns; ++c) {
    uint8_t* const column = scratch + c * column_bytes_;
    scales[c] = Round(input + c * input_stride, column);
    std::fill(column + weights().cols * size, column + column_bytes_, 0);
  }
  CudaNmProduct product;
  product.batch = columns;
  product.input = scratch;
  product.input_stride = static_cast<int64_t>(column_bytes_ / size);
  product.output = output;
  product.output_stride = output_stride;
  product.relu = gpu_relu_;
  if (IsInteger(weights().type)) product.column_scales = scales.data();
  SM_RETURN_IF_ERROR(host_product.Multiply(product));
  for (int c = 0; c < columns; ++c)
    Finish(input + c * input_stride, scales[c], output + c * output_stride);
  return absl::OkStatus();
}

float OffloadedLinear::Round(const float* input, uint8_t* to) const {
  const int cols = weights().cols;
  if (IsInteger(weights().type)) {
    const float scale = scaler_.Scale(input, to);
    for (int i = 0; i < cols; ++i) to[i] -= kernels_.int8_offset;
    return scale;
  }
  // A power of two that takes the peak to about 2^14.
  int exponent = 0;
  if (Rescales()) {
    const float peak = kernels_.max_magnitude(input, cols);
    exponent = std::clamp(std::ilogb(peak), -100, 127) - 14;
  }
  const float factor = std::ldexp(1.0F, -exponent);
  constexpr int kPiece = 256;
  for (ptrdiff_t first = 0; first < cols; first += kPiece) {
    std::array<float, kPiece> scaled;
    const int count = std::min<int>(kPiece, cols - static_cast<int>(first));
    kernels_.binary[static_cast<int>(BinaryFunction::kMultiply)](
        {input + first}, {&factor, true}, {count}, scaled.data());
    FromFloats(scaled.data(), count, {weights().type}, to + 2 * first);
  }
  return 1 / factor;
}

void OffloadedLinear::Finish(const float* input, float scale,
                             float* output) const {
  const int rows = weights().rows;
  const int cols = weights().cols;
  for (int row = 0; Rescales() && row < rows; ++row)
    output[row] = output[row] * scale + linear_.bias[row];
  const std::vector<float>& diagonal = linear_.matrix.diagonal;
  for (int top = 0; !diagonal.empty() && top < rows; top += cols) {
    kernels_.add_products(&diagonal[top], input, std::min(cols, rows - top),
                          output + top);
  }
  if (!cpu_relu_) return;
  kernels_.unary[static_cast<int>(UnaryFunction::kRelu)](output, rows, 0, 0,
                                                         output);
}

}  // namespace sparse_matmul::internal
