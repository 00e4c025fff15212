#include "layers/nm/checks.h"

#include <array>
#include <cstddef>

#include "absl/strings/str_format.h"
#include "layers/limits.h"
#include "layers/nm/strided.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "numerics/two_four_word.h"

namespace sparse_matmul::internal {
namespace {

absl::Status Unsupported(const char* role, const char* kind, DType type,
                         const char* choices) {
  return absl::InvalidArgumentError(
      absl::StrFormat("Unsupported %s%s type: %s. Use %s", role, kind,
                      DTypeName(type), choices));
}

}  // namespace

absl::Status Mismatch(const char* what, absl::Span<const int64_t> a,
                      const char* between, absl::Span<const int64_t> b) {
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s: %s %s %s", what, Bracketed(a), between, Bracketed(b)));
}

absl::Status CheckInputType(const char* side, DType type) {
  if (type == DType::kInt8 || type == DType::kInt16 ||
      type == DType::kFloat16 || type == DType::kBfloat16) {
    return absl::OkStatus();
  }
  return Unsupported(side, " input", type, "int8, int16, float16 or bfloat16");
}

absl::Status CheckOutputType(DType type) {
  if (type == DType::kBfloat16 || type == DType::kFloat32) {
    return absl::OkStatus();
  }
  return Unsupported("output", "", type, "bfloat16 or float32");
}

absl::Status CheckMetadataShape(const TensorView& sparse, int64_t contracting,
                                const TensorView& metadata) {
  if (metadata.type() != DType::kUint16) {
    return absl::InvalidArgumentError("Metadata must be uint16");
  }
  const absl::Span<const int64_t> shape = sparse.shape();
  const int last = sparse.rank() - 1;
  if (contracting != last) {
    return Mismatch("Contracting dimension must be the minor one",
                    {contracting}, "is not the last axis of", shape);
  }
  if (metadata.rank() != sparse.rank() ||
      metadata.shape().first(last) != shape.first(last)) {
    return Mismatch("Metadata shape must match the operand shape",
                    metadata.shape(), "for", shape);
  }
  constexpr int kKeptInWord = kColsInWord / 2;
  if (shape[last] % kKeptInWord != 0 ||
      shape[last] / kKeptInWord != metadata.shape()[last]) {
    return Mismatch(
        "Metadata must be exactly 8 times less than the contracting dimension "
        "for 2:4 structured sparsity",
        metadata.shape(), "for", shape);
  }
  return absl::OkStatus();
}

absl::Status CheckLimit(const char* what, int64_t size, int64_t limit) {
  if (size <= limit) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrFormat(
      "Too many %s: %d, and the limit is %d", what, size, limit));
}

absl::Status CheckMetadataContents(const TensorView& metadata, int64_t rows) {
  const int last = metadata.rank() - 1;
  const int64_t words = metadata.shape()[last];
  SM_RETURN_IF_ERROR(CheckLimit("rows", rows, kMaxDimension));
  SM_RETURN_IF_ERROR(CheckLimit("words of 16 columns in a row of metadata",
                                words, kMaxDimension / kColsInWord));
  SM_RETURN_IF_ERROR(CheckLimit("words of metadata", metadata.size(),
                                kMaxTwoFourWeights / kColsInWord));
  for (int64_t row = 0; row * words < metadata.size(); ++row) {
    const Vectors vector = {
        metadata.type(), metadata.data(),
        OffsetOf(row, metadata.shape().first(last), metadata.strides()), 0,
        metadata.strides()[last]};
    for (int64_t i = 0; i < words; ++i) {
      const unsigned word = vector.Word(0, i);
      for (int group = 0; group < 4; ++group) {
        const unsigned first = word >> 4 * group & 3;
        const unsigned second = word >> (4 * group + 2) & 3;
        if (first < second) continue;
        return NotTwoFour(
            "Metadata", metadata, row, i,
            absl::StrFormat("group %d of 0x%04X has positions %d and %d, which "
                            "must ascend",
                            group, word, first, second));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status NotTwoFour(const char* what, const TensorView& array, int64_t row,
                        int64_t index, const std::string& cause) {
  std::array<int64_t, kMaxTensorRank> position = {};
  position[array.rank() - 1] = index;
  for (int axis = array.rank() - 2; axis >= 0; --axis) {
    position[axis] = row % array.shape()[axis];
    row /= array.shape()[axis];
  }
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s%s%s: %s", what, kNotTwoFourAt,
      Bracketed(absl::MakeSpan(position.data(), array.rank())), cause));
}

}  // namespace sparse_matmul::internal
