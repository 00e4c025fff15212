#include "numerics/cuda/checks.h"

#include <cstdint>
#include <limits>

#include "numerics/cuda/gpu.h"
#include "numerics/cuda/layout.h"
#include "numerics/cuda/pack.h"
#include "numerics/platform/errors.h"
#include "numerics/two_four_word.h"

namespace sparse_matmul::internal::cuda {
namespace {

absl::Status CheckMetadata(const CudaNmWeights& weights) {
  for (int row = 0; row < weights.rows; ++row) {
    for (int word = 0; word < DivideRoundingUp(weights.cols, kColsInWord);
         ++word) {
      int bits = PaddedMetadata(weights, row, word);
      for (int column = word * kColsInWord; column < (word + 1) * kColsInWord;
           column += 4) {
        if ((bits & 3) >= (bits >> 2 & 3)) {
          return Invalid("the metadata of row ", row, ", columns ", column,
                         " to ", column + 3, ", keeps positions ", bits & 3,
                         " and ", bits >> 2 & 3, ", which do not increase");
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
  if (data == nullptr) return Invalid("the ", name, " is null");
  if (stride < length) {
    return Invalid("the ", name, "'s stride is ", stride,
                   ", but its columns have ", length, " elements");
  }
  if (stride > std::numeric_limits<int64_t>::max() / 4 / batch) {
    return Invalid("the ", name, "'s stride of ", stride,
                   " passes the end of memory");
  }
  if (!IsAligned(data, DTypeSize(type))) {
    return Invalid("the ", name, " is not aligned for ", DTypeName(type));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckWeights(const CudaNmWeights& weights) {
  if (weights.type != DType::kFloat16 && weights.type != DType::kBfloat16 &&
      weights.type != DType::kInt8) {
    return Invalid("a GPU takes float16, bfloat16 or int8 weights, not ",
                   DTypeName(weights.type));
  }
  if (weights.rows < 1 || weights.rows > kMaxSize || weights.cols < 1 ||
      weights.cols > kMaxSize) {
    return Invalid("the matrix is ", weights.rows, "x", weights.cols,
                   ", but each size must be from 1 to ", kMaxSize);
  }
  if (weights.cols % 4 != 0) {
    return Invalid("a 2:4 matrix has a multiple of 4 columns, not ",
                   weights.cols);
  }
  if (weights.values == nullptr || weights.metadata == nullptr) {
    return Invalid("the matrix's values or metadata are null");
  }
  if (weights.row_scales != nullptr && weights.type != DType::kInt8) {
    return Invalid("only an int8 matrix takes row scales");
  }
  return CheckMetadata(weights);
}

absl::StatusOr<CudaNmProduct> CheckProduct(const MatrixShape& matrix,
                                           CudaNmProduct product) {
  if (product.batch < 0 || product.batch > kMaxSize) {
    return Invalid("the batch is ", product.batch, ", but must be from 0 to ",
                   kMaxSize);
  }
  if (!IsOutputType(product.output_type)) {
    return Invalid("a GPU gives float32, float16 or bfloat16 results, not ",
                   DTypeName(product.output_type));
  }
  if (product.column_scales != nullptr && matrix.type != DType::kInt8) {
    return Invalid("only an int8 matrix takes column scales");
  }
  if (!IsAligned(product.column_scales, sizeof(float))) {
    return Invalid("the column scales are not aligned for float32");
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
