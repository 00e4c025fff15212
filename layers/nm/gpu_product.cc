// Runs a 2:4 matrix on tensor cores, which want both sides in one type.
//
// Where int8 or float16 does not hold both, they go as bfloat16. An int16 or a
// float16 is the sum of two of those: its first eight bits, and the rest. So
// every product is still exact, and only sums are rounded.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/base/casts.h"
#include "absl/status/status.h"
#include "layers/nm/checks.h"
#include "layers/nm/product.h"
#include "numerics/cuda/gpu.h"
#include "numerics/cuda/host_product.h"
#include "numerics/platform/status_macros.h"
#include "numerics/two_four_word.h"
#include "sparse_matmul/internal/number_format.h"
#include "sparse_matmul/numerics/cuda_nm_matrix.h"

namespace sparse_matmul::internal {
namespace {

constexpr int kMostParts = 2;

DType CommonType(DType weights, std::optional<DType> input, int cols) {
  // Shorter rows cannot overflow the sums, which are int32.
  constexpr int kTooLongForInt8 = 1 << 18;
  if (weights == DType::kInt8 && input == weights && cols < kTooLongForInt8) {
    return DType::kInt8;
  }
  const auto fits = [](std::optional<DType> type) {
    return type == DType::kInt8 || type == DType::kFloat16;
  };
  return fits(weights) && fits(input) ? DType::kFloat16 : DType::kBfloat16;
}

// Part 0 or 1 of `x`. Neither is zero unless `x` is, since that would turn an
// infinity on the other side into NaN.
float PartOf(float x, int part) {
  const auto high =
      absl::bit_cast<float>(absl::bit_cast<uint32_t>(x) & ~kPastBfloat16);
  if (high == x || std::isnan(x)) return x / 2;
  return part == 0 ? high : x - high;
}

class GpuProduct final : public NmProduct {
 public:
  GpuProduct(NmShape shape, std::optional<DType> input_type, int max_columns)
      : shape_(shape),
        input_type_(input_type),
        max_columns_(max_columns),
        floats_(shape.cols),
        input_(sizeof(uint16_t) * kMostParts * max_columns * shape.cols),
        output_(size_t{kMostParts} * max_columns * shape.rows) {}

  absl::Status Load(const NmWeights& weights, uint32_t used_bits) override {
    type_ = CommonType(weights.values.type, input_type_, shape_.cols);
    parts_ =
        type_ == DType::kBfloat16 && (used_bits & kPastBfloat16) != 0 ? 2 : 1;
    const size_t words = shape_.cols / kColsInWord;
    std::vector<uint16_t> metadata(words * shape_.rows);
    for (size_t i = 0; i < metadata.size(); ++i) {
      metadata[i] = weights.metadata.Word(static_cast<int64_t>(i / words),
                                          static_cast<int64_t>(i % words));
    }
    const int kept = shape_.cols / 2;
    const size_t row_bytes = DTypeSize(type_) * kept;
    std::vector<uint8_t> values(row_bytes * shape_.rows);
    for (int part = 0; part < parts_; ++part) {
      for (int row = 0; row < shape_.rows; ++row) {
        weights.values.Read(row, kept, floats_.data());
        Encode(floats_.data(), kept, part, parts_, &values[row * row_bytes]);
      }
      products_[part] = nullptr;  // Makes room on the device.
      const int columns = kMostParts * max_columns_;
      SM_ASSIGN_OR_RETURN(const CudaNmMatrix matrix,
                          CudaNmMatrix::Create({type_, shape_.rows, shape_.cols,
                                                values.data(), metadata.data()},
                                               columns));
      SM_ASSIGN_OR_RETURN(products_[part],
                          HostProduct::Create(matrix, columns));
    }
    return absl::OkStatus();
  }

  absl::Status Multiply(const float* input, DType type, int columns,
                        float* output) override {
    const bool split = type_ == DType::kBfloat16 &&
                       (type == DType::kInt16 || type == DType::kFloat16);
    const int parts = split ? 2 : 1;
    // The second parts are more columns, after the first.
    CudaNmProduct product;
    product.batch = parts * columns;
    product.input = input_.data();
    product.output = output_.data();
    const size_t cols = shape_.cols;
    for (int i = 0; i < product.batch; ++i) {
      Encode(input + i % columns * cols, shape_.cols, i / columns, parts,
             &input_[DTypeSize(type_) * i * cols]);
    }
    const size_t size = static_cast<size_t>(columns) * shape_.rows;
    std::fill_n(output, size, 0.0F);
    // The smallest terms come first.
    for (int matrix = parts_ - 1; matrix >= 0; --matrix) {
      SM_RETURN_IF_ERROR(products_[matrix]->Multiply(product));
      for (int part = parts - 1; part >= 0; --part) {
        for (size_t i = 0; i < size; ++i) output[i] += output_[part * size + i];
      }
    }
    return absl::OkStatus();
  }

  int threads() const override { return 1; }

 private:
  // Writes one of the `parts` of some values, in the device's type.
  void Encode(const float* values, int count, int part, int parts,
              uint8_t* to) {
    if (parts > 1) {
      for (int i = 0; i < count; ++i) floats_[i] = PartOf(values[i], part);
      values = floats_.data();
    }
    const ElementType type = type_ == DType::kInt8 ? ElementType::kInt8
                             : type_ == DType::kFloat16
                                 ? ElementType::kFloat16
                                 : ElementType::kBfloat16;
    FromFloats(values, count, {type}, to);
  }

  const NmShape shape_;
  const std::optional<DType> input_type_;
  const int max_columns_;
  DType type_ = DType::kBfloat16;  // On the device.
  int parts_ = 1;                  // Of the weights.
  std::unique_ptr<HostProduct> products_[kMostParts];
  std::vector<float> floats_;
  std::vector<uint8_t> input_;
  std::vector<float> output_;
};

}  // namespace

absl::Status NewGpuProduct(NmShape shape, std::optional<DType> input_type,
                           int max_columns,
                           std::unique_ptr<NmProduct>& product) {
  // Even an empty product, which loads nothing, says that there is no GPU.
  SM_RETURN_IF_ERROR(OpenGpu().status());
  product = std::make_unique<GpuProduct>(shape, input_type, max_columns);
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal
