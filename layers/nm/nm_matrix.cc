#include "sparse_matmul/layers/nm_matrix.h"

#include <cstdint>
#include <limits>
#include <utility>

#include "absl/strings/str_format.h"
#include "layers/nm/checks.h"
#include "layers/nm/engine.h"
#include "layers/nm/strided.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul {
namespace {

using internal::NmEngine;
using internal::Vectors;

Vectors RowsOf(const TensorView& matrix) {
  return {matrix.type(), matrix.data(), 0, matrix.strides()[0],
          matrix.strides()[1]};
}

// A vector is one column.
Vectors ColumnsOf(const TensorView& x) {
  return {x.type(), x.data(), 0, x.strides().back(), x.strides().front()};
}

}  // namespace

absl::StatusOr<NmMatrix> NmMatrix::Create(const TensorView& values,
                                          const TensorView& metadata,
                                          const NmMatrixOptions& options) {
  SM_RETURN_IF_ERROR(internal::CheckInputType("lhs", values.type()));
  SM_RETURN_IF_ERROR(internal::CheckInputType(
      "rhs", options.input_type.value_or(values.type())));
  if (values.rank() != 2) {
    return internal::Mismatch("A matrix has two axes", values.shape(), "has",
                              {values.rank()});
  }
  SM_RETURN_IF_ERROR(internal::CheckMetadataShape(values, 1, metadata));
  SM_RETURN_IF_ERROR(
      internal::CheckMetadataContents(metadata, values.shape()[0]));
  auto engine = std::make_unique<NmEngine>(
      internal::NmShape{static_cast<int>(values.shape()[0]),
                        static_cast<int>(2 * values.shape()[1])},
      options.input_type);
  SM_RETURN_IF_ERROR(engine->Start(options, std::numeric_limits<int>::max()));
  SM_RETURN_IF_ERROR(engine->Load({RowsOf(values), RowsOf(metadata)}));
  return NmMatrix(std::move(engine));
}

NmMatrix::NmMatrix(std::unique_ptr<NmEngine> engine)
    : engine_(std::move(engine)) {}
NmMatrix::NmMatrix(NmMatrix&& other) noexcept = default;
NmMatrix& NmMatrix::operator=(NmMatrix&& other) noexcept = default;
NmMatrix::~NmMatrix() = default;

absl::Status NmMatrix::Multiply(const TensorView& input,
                                const MutableTensorView& output) {
  if (!engine_)
    return absl::FailedPreconditionError("The matrix was moved from");
  SM_RETURN_IF_ERROR(internal::CheckInputType("rhs", input.type()));
  if (const DType type = engine_->input_type().value_or(input.type());
      type != input.type()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "Unsupported rhs input type: %s. The matrix was made for %s",
        DTypeName(input.type()), DTypeName(type)));
  }
  SM_RETURN_IF_ERROR(internal::CheckOutputType(output.type()));
  if (input.rank() < 1 || input.rank() > 2 || input.shape()[0] != cols()) {
    return internal::Mismatch("The input must be [cols] or [cols, n]",
                              input.shape(), "for a matrix of",
                              {rows(), cols()});
  }
  const int64_t shape[] = {rows(), input.rank() == 2 ? input.shape()[1] : 1};
  const auto expected = absl::MakeSpan(shape, input.rank());
  if (output.shape() != expected) {
    return internal::Mismatch("The output has the wrong shape", output.shape(),
                              "should be", expected);
  }
  return engine_->Multiply(ColumnsOf(input), shape[1], ColumnsOf(output));
}

int NmMatrix::rows() const { return engine_ ? engine_->shape().rows : 0; }
int NmMatrix::cols() const { return engine_ ? engine_->shape().cols : 0; }
int NmMatrix::threads() const { return engine_ ? engine_->threads() : 0; }

}  // namespace sparse_matmul
