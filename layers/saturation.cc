#include "layers/saturation.h"

#include <cstddef>
#include <cstdint>
#include <limits>

#include "layers/files/little_endian.h"
#include "sparse_matmul/threading/debug_print.h"

namespace sparse_matmul::internal {
namespace {

template <typename Int>
int64_t CountAtLimits(const void* values, ptrdiff_t first, int count) {
  int64_t found = 0;
  for (ptrdiff_t i = first; i < first + count; ++i) {
    const auto value =
        LoadLittleEndian<Int>(static_cast<const uint8_t*>(values), i);
    found += value == std::numeric_limits<Int>::min() ||
                     value == std::numeric_limits<Int>::max()
                 ? 1
                 : 0;
  }
  return found;
}

// Floats have no limits.
int64_t CountAtLimits(ElementType type, const void* values, ptrdiff_t first,
                      int count) {
  if (type == ElementType::kFixed16)
    return CountAtLimits<int16_t>(values, first, count);
  return type == ElementType::kFixed32
             ? CountAtLimits<int32_t>(values, first, count)
             : 0;
}

// The kernels keep only 32 bits, so this sums each row again in 64.
int64_t CountWrapped(const LinearWeights& weights, Range rows,
                     const uint8_t* input) {
  int64_t wrapped = 0;
  for (int row = rows.begin; row < rows.end; ++row) {
    int64_t sum = static_cast<int32_t>(weights.bias[row]);
    ForEachInRow(weights.matrix, row, [&](int col, const uint8_t* element) {
      sum += int64_t{LoadLittleEndian<int16_t>(element)} *
             LoadLittleEndian<int16_t>(input, col);
    });
    wrapped += sum != static_cast<int32_t>(sum) ? 1 : 0;
  }
  return wrapped;
}

}  // namespace

void ReportSaturation(const LinearWeights& weights, Range rows,
                      const LinearCall& call) {
  int64_t inputs = 0;
  int64_t outputs = 0;
  int64_t sums = 0;
  for (ptrdiff_t column = 0; column < call.columns; ++column) {
    const ptrdiff_t input = column * call.input_stride;
    if (call.worker == 0) {
      inputs += CountAtLimits(weights.input.type, call.input, input,
                              weights.matrix.cols);
    }
    outputs +=
        CountAtLimits(call.output_format.type, call.output,
                      column * call.output_stride + rows.begin, rows.size());
    if (weights.matrix.type == ElementType::kFixed16) {
      sums += CountWrapped(
          weights, rows,
          static_cast<const uint8_t*>(call.input) + input * sizeof(int16_t));
    }
  }
  if (inputs + outputs + sums == 0) return;
  DebugPrint(
      "{}x{} layer, tid {}: {} input(s) and {} output(s) saturated, {} sum(s) "
      "wrapped",
      weights.matrix.rows, weights.matrix.cols, call.worker, inputs, outputs,
      sums);
}

}  // namespace sparse_matmul::internal
