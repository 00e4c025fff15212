#include "numerics/cuda/checks.h"

#include <cstdint>
#include <limits>

#include "absl/strings/str_format.h"
#include "numerics/cuda/gpu.h"
#include "numerics/cuda/layout.h"
#include "numerics/cuda/pack.h"
#include "numerics/two_four_word.h"

namespace sparse_matmul::internal::cuda {
namespace {

template <typename... Arguments>
absl::Status Refuse(const absl::FormatSpec<Arguments...>& format,
                    const Arguments&... arguments) {
  return absl::InvalidArgumentError(absl::StrFormat(format, arguments...));
}

absl::Status CheckMetadata(const CudaNmWeights& weights) {
  for (int row = 0; row < weights.rows; ++row) {
    for (int word = 0; word < DivideRoundingUp(weights.cols, kColsInWord);
         ++word) {
      int bits = PaddedMetadata(weights, row, word);
      for (int column = word * kColsInWord; column < (word + 1) * kColsInWord;
           column += 4) {
        if ((bits & 3) >= (bits >> 2 & 3)) {
          return Refuse(
              "the metadata of row %d, columns %d to %d, keeps positions %d "
              "and %d, which do not increase",
              row, column, column + 3, bits & 3, bits >> 2 & 3);
        }
        bits >>= 4;
      }
    }
  }
  return absl::OkStatus();
}

bool IsAligned(const void* pointer, size_t bytes) {
  return reinterpret_cast<uintptr_t>(pointer) % bytes == 0;
}

absl::Status CheckColumns(const char* name, const void* data, DType type,
                          int length, int64_t stride, int batch) {
  if (data == nullptr) return Refuse("the %s is null", name);
  if (stride < length) {
    return Refuse("the %s's stride is %d, but its columns have %d elements",
                  name, stride, length);
  }
  if (stride > std::numeric_limits<int64_t>::max() / 4 / batch) {
    return Refuse("the %s's stride of %d passes the end of memory", name,
                  stride);
  }
  if (!IsAligned(data, DTypeSize(type))) {
    return Refuse("the %s is not aligned for %s", name, DTypeName(type));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckWeights(const CudaNmWeights& weights) {
  if (weights.type != DType::kFloat16 && weights.type != DType::kBfloat16 &&
      weights.type != DType::kInt8) {
    return Refuse("a GPU takes float16, bfloat16 or int8 weights, not %s",
                  DTypeName(weights.type));
  }
  if (weights.rows < 1 || weights.rows > kMaxSize || weights.cols < 1 ||
      weights.cols > kMaxSize) {
    return Refuse("the matrix is %dx%d, but each size must be from 1 to %d",
                  weights.rows, weights.cols, kMaxSize);
  }
  if (weights.cols % 4 != 0) {
    return Refuse("a 2:4 matrix has a multiple of 4 columns, not %d",
                  weights.cols);
  }
  if (weights.values == nullptr || weights.metadata == nullptr) {
    return Refuse("the matrix's values or metadata are null");
  }
  if (weights.row_scales != nullptr && weights.type != DType::kInt8) {
    return Refuse("only an int8 matrix takes row scales");
  }
  return CheckMetadata(weights);
}

absl::StatusOr<CudaNmProduct> CheckProduct(const MatrixShape& matrix,
                                           CudaNmProduct product) {
  if (product.batch < 0 || product.batch > kMaxSize) {
    return Refuse("the batch is %d, but must be from 0 to %d", product.batch,
                  kMaxSize);
  }
  if (!IsOutputType(product.output_type)) {
    return Refuse("a GPU gives float32, float16 or bfloat16 results, not %s",
                  DTypeName(product.output_type));
  }
  if (product.column_scales != nullptr && matrix.type != DType::kInt8) {
    return Refuse("only an int8 matrix takes column scales");
  }
  if (!IsAligned(product.column_scales, sizeof(float))) {
    return Refuse("the column scales are not aligned for float32");
  }
  if (product.input_stride == 0) product.input_stride = matrix.cols;
  if (product.output_stride == 0) product.output_stride = matrix.rows;
  if (product.batch == 0) return product;
  absl::Status status =
      CheckColumns("input", product.input, matrix.type, matrix.cols,
                   product.input_stride, product.batch);
  status.Update(CheckColumns("output", product.output, product.output_type,
                             matrix.rows, product.output_stride,
                             product.batch));
  if (!status.ok()) return status;
  return product;
}

}  // namespace sparse_matmul::internal::cuda
