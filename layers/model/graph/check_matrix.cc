#include "layers/model/graph/check_matrix.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <limits>
#include <optional>

#include "layers/files/little_endian.h"
#include "layers/limits.h"
#include "layers/model/graph/checks.h"
#include "layers/two_four.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

absl::Status CheckShape(const BlockCsr& matrix) {
  if (std::min(matrix.rows, matrix.cols) < 1 ||
      std::max(matrix.rows, matrix.cols) > kMaxDimension) {
    return Invalid("the matrix is ", matrix.rows, "x", matrix.cols,
                   ", but each side must be from 1 to ", kMaxDimension);
  }
  if (std::find(std::begin(kBlockShapes), std::end(kBlockShapes),
                matrix.block) == std::end(kBlockShapes)) {
    return Invalid("blocks of ", matrix.block.height, "x", matrix.block.width,
                   " are not supported");
  }
  if (matrix.type == ElementType::kFixed32) {
    return Invalid("weights cannot be fixed32");
  }
  return absl::OkStatus();
}

absl::Status CheckIndices(const BlockCsr& matrix) {
  const std::vector<int32_t>& starts = matrix.row_starts;
  const size_t blocks = matrix.block_cols.size();
  if (starts.size() != static_cast<size_t>(matrix.block_rows()) + 1 ||
      starts.front() != 0 || !std::is_sorted(starts.begin(), starts.end()) ||
      static_cast<size_t>(starts.back()) != blocks) {
    return Invalid("the row starts do not divide ", blocks, " blocks among ",
                   matrix.block_rows(), " block rows");
  }
  const int end = DivideRoundingUp(matrix.cols, matrix.block.width);
  for (int r = 0; r < matrix.block_rows(); ++r) {
    int32_t previous = -1;
    for (int32_t b = starts[r]; b < starts[r + 1]; ++b) {
      if (matrix.block_cols[b] <= previous || matrix.block_cols[b] >= end) {
        return Invalid("the columns of block row ", r,
                       " are out of order or out of range");
      }
      previous = matrix.block_cols[b];
    }
  }
  const uint64_t bytes =
      uint64_t{blocks} * matrix.block.area() * SizeOf(matrix.type);
  if (matrix.values.size() != bytes) {
    return Invalid("the weights take ", matrix.values.size(),
                   " bytes instead of ", bytes);
  }
  return absl::OkStatus();
}

// Requires finite weights, and zeros past the edges of the matrix.
absl::Status CheckWeights(const BlockCsr& matrix) {
  const int height = matrix.block.height;
  const int width = matrix.block.width;
  std::vector<float> block(matrix.block.area());
  const size_t block_bytes = block.size() * SizeOf(matrix.type);
  for (int r = 0; r < matrix.block_rows(); ++r) {
    for (int32_t b = matrix.row_starts[r]; b < matrix.row_starts[r + 1]; ++b) {
      ToFloats({matrix.type}, &matrix.values[b * block_bytes], block.size(),
               block.data());
      for (int i = 0; i < matrix.block.area(); ++i) {
        const int row = r * height + i / width;
        const int col = matrix.block_cols[b] * width + i % width;
        if (!std::isfinite(block[i])) {
          return Invalid("the weight at row ", row, ", column ", col, " is ",
                         NonFiniteName(block[i]));
        }
        if (block[i] != 0 && (row >= matrix.rows || col >= matrix.cols)) {
          return Invalid("a weight lies outside the matrix, at row ", row,
                         ", column ", col);
        }
      }
    }
  }
  return absl::OkStatus();
}

absl::Status CheckTwoFour(const BlockCsr& matrix) {
  for (int row = 0; matrix.block.two_four && row < matrix.rows; ++row) {
    if (const std::optional<int> col = FindThirdWeight(matrix, row)) {
      return Invalid("the weight at row ", row, ", column ", *col,
                     " is not 2:4");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckFixedPoint(const Matrix& matrix) {
  const BlockCsr& weights = matrix.weights;
  SM_RETURN_IF_ERROR(
      CheckFloats("the list of row scales", matrix.row_scales, weights.rows));
  const bool bytes = IsByte(weights.type);
  const int largest =
      weights.type == ElementType::kInt8 ? kMaxInt8 : kMaxFixed16;
  if (matrix.input_limit < 1 || matrix.input_limit > largest) {
    return Invalid("the input limit is ", matrix.input_limit,
                   ", but must be from 1 to ", largest);
  }
  for (int row = 0; row < weights.rows; ++row) {
    int64_t norm = 0;
    int lowest = 0;
    ForEachInRow(weights, row, [&](int /*col*/, const uint8_t* element) {
      const int weight = bytes ? static_cast<int8_t>(*element)
                               : LoadLittleEndian<int16_t>(element);
      norm += std::abs(weight);
      lowest = std::min(lowest, weight);
    });
    if (lowest < -LargestNegative(weights.type))
      return Invalid("row ", row, " holds ", lowest);
    if (norm * matrix.input_limit > std::numeric_limits<int32_t>::max()) {
      return Invalid("the sum of row ", row, " could overflow");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckMatrix(const Matrix& matrix) {
  SM_RETURN_IF_ERROR(CheckShape(matrix.weights));
  SM_RETURN_IF_ERROR(CheckIndices(matrix.weights));
  SM_RETURN_IF_ERROR(CheckWeights(matrix.weights));
  SM_RETURN_IF_ERROR(CheckTwoFour(matrix.weights));
  if (!matrix.diagonal.empty()) {
    SM_RETURN_IF_ERROR(
        CheckFloats("the diagonal", matrix.diagonal, matrix.weights.rows));
  }
  if (!matrix.column_scales.empty()) {
    if (!IsInteger(matrix.weights.type) || matrix.weights.cols <= kThinCols) {
      return Invalid("only fixed16 and int8 weights in more than ", kThinCols,
                     " columns have column scales");
    }
    SM_RETURN_IF_ERROR(CheckFloats("the column scales", matrix.column_scales,
                                   matrix.weights.cols));
  }
  if (!matrix.column_offsets.empty()) {
    if (matrix.column_scales.empty())
      return Invalid("column offsets need column scales");
    SM_RETURN_IF_ERROR(CheckFloats("the column offsets", matrix.column_offsets,
                                   matrix.weights.cols));
  }
  if (matrix.input_type != InputType::kAsWeights &&
      (matrix.input_type != InputType::kHalves ||
       matrix.weights.type != ElementType::kFixed16 ||
       matrix.weights.cols <= kThinCols)) {
    return Invalid("input type ", static_cast<int>(matrix.input_type),
                   " is unknown, or does not suit these weights");
  }
  if (IsInteger(matrix.weights.type)) {
    return CheckFixedPoint(matrix);
  }
  if (!matrix.row_scales.empty() || matrix.input_limit != 0) {
    return Invalid(
        "only fixed16 and int8 weights have scales and an input limit");
  }
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal
