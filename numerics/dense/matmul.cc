// Checks the arguments of a dense product.

#include "sparse_matmul/matmul.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "numerics/dense/batch.h"
#include "numerics/dense/shapes.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul {
namespace {

using internal::Bracketed;
using internal::Invalid;
using internal::dense::Shapes;

absl::Status CheckOperands(const TensorView& x, const TensorView& y,
                           const MatMulOptions& options, Shapes& shapes) {
  const DType type = x.type();
  if (y.type() != type || (type != DType::kFloat16 && type != DType::kFloat32 &&
                           type != DType::kFloat64)) {
    return Invalid("cannot multiply ", DTypeName(type), " by ",
                   DTypeName(y.type()),
                   ": both must be float16, float32 or float64, and alike");
  }
  if (options.threads < 0)
    return Invalid("threads is ", options.threads, ", which is negative");
  return MatchShapes(x.shape(), y.shape(), options, shapes);
}

// The address of an array's lowest byte, and of the one after its highest.
std::pair<uintptr_t, uintptr_t> Extent(const TensorView& array) {
  const size_t bytes = DTypeSize(array.type());
  auto begin = reinterpret_cast<uintptr_t>(array.data());
  uintptr_t end = begin + bytes;
  for (int axis = 0; axis < array.rank(); ++axis) {
    const int64_t stride = array.strides()[axis];
    (stride < 0 ? begin : end) += bytes * stride * (array.shape()[axis] - 1);
  }
  return {begin, end};
}

// Whether each axis steps over all those with shorter strides, as in any slice
// or transpose of a contiguous array.
bool KeepsElementsApart(const TensorView& array) {
  internal::dense::PerAxis<std::pair<int64_t, int64_t>> axes;
  for (int axis = 0; axis < array.rank(); ++axis) {
    const int64_t size = array.shape()[axis];
    if (size > 1) axes.emplace_back(std::abs(array.strides()[axis]), size);
  }
  std::sort(axes.begin(), axes.end());
  int64_t spanned = 1;
  for (const auto& [stride, size] : axes) {
    if (stride < spanned) return false;
    spanned += stride * (size - 1);
  }
  return true;
}

// `out` is not empty.
absl::Status CheckOverlap(const TensorView& x, const TensorView& y,
                          const TensorView& out) {
  if (!KeepsElementsApart(out)) {
    return Invalid("out has shape ", Bracketed(out.shape()), " and strides ",
                   Bracketed(out.strides()), ", so its elements may coincide");
  }
  const auto written = Extent(out);
  const auto overlaps = [&](const TensorView& operand) {
    const auto read = Extent(operand);
    return operand.size() > 0 && read.first < written.second &&
           written.first < read.second;
  };
  if (overlaps(x)) return Invalid("out overlaps x");
  if (overlaps(y)) return Invalid("out overlaps y");
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<OwnedTensor> MatMul(const TensorView& x, const TensorView& y,
                                   const MatMulOptions& options) {
  Shapes shapes;
  SM_RETURN_IF_ERROR(CheckOperands(x, y, options, shapes));
  absl::StatusOr<OwnedTensor> out = OwnedTensor::Zeros(x.type(), shapes.result);
  if (!out.ok()) {
    return internal::InContext(
        absl::StrCat("cannot multiply ", Bracketed(x.shape()), " by ",
                     Bracketed(y.shape())),
        out.status());
  }
  if (out->view().size() > 0) {
    SM_RETURN_IF_ERROR(
        MultiplyBatch(shapes, x, y, out->mutable_view(), options));
  }
  return out;
}

absl::Status MatMulInto(const TensorView& x, const TensorView& y,
                        const MutableTensorView& out,
                        const MatMulOptions& options) {
  Shapes shapes;
  SM_RETURN_IF_ERROR(CheckOperands(x, y, options, shapes));
  if (out.type() != x.type() ||
      out.shape() != absl::MakeConstSpan(shapes.result)) {
    return Invalid("out is ", DTypeName(out.type()), Bracketed(out.shape()),
                   ", but the product of ", Bracketed(x.shape()), " and ",
                   Bracketed(y.shape()), " is ", DTypeName(x.type()),
                   Bracketed(shapes.result));
  }
  if (out.size() == 0) return absl::OkStatus();
  SM_RETURN_IF_ERROR(CheckOverlap(x, y, out));
  return MultiplyBatch(shapes, x, y, out, options);
}

absl::StatusOr<std::vector<int64_t>> MatMulShape(absl::Span<const int64_t> x,
                                                 absl::Span<const int64_t> y,
                                                 const MatMulOptions& options) {
  Shapes shapes;
  SM_RETURN_IF_ERROR(MatchShapes(x, y, options, shapes));
  return std::vector<int64_t>(shapes.result.begin(), shapes.result.end());
}

}  // namespace sparse_matmul
