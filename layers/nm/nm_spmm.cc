#include "sparse_matmul/layers/nm_spmm.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "layers/nm/checks.h"
#include "layers/nm/engine.h"
#include "layers/nm/strided.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul {
namespace {

using internal::Mismatch;
using internal::Vectors;
using Numbers = absl::Span<const int64_t>;
using PerAxis = std::array<int64_t, kMaxTensorRank>;

// The roles of one side's axes.
struct Axes {
  // Whether they are all different axes of an array of `rank`. Sets `free` to
  // one of the rest.
  bool Resolve(int rank) {
    std::array<bool, kMaxTensorRank> taken = {};
    for (const Numbers axes : {Numbers(&contracting, 1), batch}) {
      for (const int64_t axis : axes) {
        if (axis < 0 || axis >= rank || std::exchange(taken[axis], true)) {
          return false;
        }
      }
    }
    while (free < rank - 1 && taken[free]) ++free;
    return true;
  }

  // The entries of a shape or of strides that belong to the batch axes.
  PerAxis OfBatch(Numbers per_axis) const {
    PerAxis picked = {};
    for (size_t i = 0; i < batch.size(); ++i) picked[i] = per_axis[batch[i]];
    return picked;
  }

  // Matrix number `index` of `x`, as vectors along the contracting axis.
  Vectors MatrixOf(const TensorView& x, int64_t index) const {
    const PerAxis shape = OfBatch(x.shape());
    const int64_t offset = internal::OffsetOf(
        index, {shape.data(), batch.size()}, OfBatch(x.strides()));
    return {x.type(), x.data(), offset, x.strides()[free],
            x.strides()[contracting]};
  }

  int64_t contracting = 0;
  Numbers batch;
  int free = 0;
};

struct Side {
  int64_t length() const { return array.shape()[axes.contracting]; }
  int64_t vectors() const { return array.shape()[axes.free]; }

  const TensorView& array;
  Axes axes;
};

absl::Status ResolveSide(const char* error, int64_t contracting, Numbers batch,
                         Side& side) {
  side.axes = {contracting, batch};
  if (side.axes.Resolve(side.array.rank())) return absl::OkStatus();
  return Mismatch(
      error, {contracting},
      "contracts, and must be in range and distinct along with the batch axes",
      batch);
}

absl::Status ResolveAxes(const DimensionNumbers& numbers, Side& lhs,
                         Side& rhs) {
  if (numbers.lhs_contracting.size() != 1 ||
      numbers.rhs_contracting.size() != 1) {
    return Mismatch("Only single contracting dimension is supported",
                    numbers.lhs_contracting, "and", numbers.rhs_contracting);
  }
  SM_RETURN_IF_ERROR(ResolveSide("Incorrect dimension numbers for lhs",
                                 numbers.lhs_contracting[0], numbers.lhs_batch,
                                 lhs));
  SM_RETURN_IF_ERROR(ResolveSide("Incorrect dimension numbers for rhs",
                                 numbers.rhs_contracting[0], numbers.rhs_batch,
                                 rhs));
  const Numbers left = lhs.array.shape();
  const Numbers right = rhs.array.shape();
  if (left.size() != lhs.axes.batch.size() + 2 ||
      right.size() != rhs.axes.batch.size() + 2) {
    return Mismatch("Only single non-contracting dimension is supported", left,
                    "and", right);
  }
  if (left.size() != right.size() ||
      lhs.axes.OfBatch(left) != rhs.axes.OfBatch(right)) {
    return Mismatch("Batch dimension sizes do not match", left, "and", right);
  }
  return absl::OkStatus();
}

// `output` is [batch..., lhs free, rhs free], in C order.
absl::Status Multiply(const Side& sparse, const Side& dense,
                      const TensorView& metadata, const NmSpmmOptions& options,
                      const MutableTensorView& output) {
  const int64_t rows = sparse.vectors();
  const int64_t columns = dense.vectors();
  // With nothing to compute, it is started only to check the placement.
  const bool idle = output.size() == 0 || dense.length() == 0;
  const internal::NmShape shape = {static_cast<int>(rows),
                                   static_cast<int>(dense.length())};
  internal::NmEngine engine(idle ? internal::NmShape{0, 0} : shape,
                            dense.array.type());
  SM_RETURN_IF_ERROR(engine.Start(options, columns));
  if (idle) return absl::OkStatus();
  // A sparse right side gives the transposed product.
  const bool on_left = options.sparse_operand == SparseOperand::kLhs;
  Vectors result = {output.type(), output.mutable_data(), 0, on_left ? 1 : rows,
                    on_left ? columns : 1};
  for (int64_t i = 0; result.offset < output.size(); ++i) {
    SM_RETURN_IF_ERROR(engine.Load({sparse.axes.MatrixOf(sparse.array, i),
                                    sparse.axes.MatrixOf(metadata, i)}));
    SM_RETURN_IF_ERROR(
        engine.Multiply(dense.axes.MatrixOf(dense.array, i), columns, result));
    result.offset += rows * columns;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<OwnedTensor> NmSpmm(const TensorView& lhs, const TensorView& rhs,
                                   const TensorView& metadata,
                                   const NmSpmmOptions& options) {
  SM_RETURN_IF_ERROR(internal::CheckInputType("lhs", lhs.type()));
  SM_RETURN_IF_ERROR(internal::CheckInputType("rhs", rhs.type()));
  SM_RETURN_IF_ERROR(internal::CheckOutputType(options.output_type));
  Side left = {lhs, {}};
  Side right = {rhs, {}};
  SM_RETURN_IF_ERROR(ResolveAxes(options.dimension_numbers, left, right));
  const bool on_left = options.sparse_operand == SparseOperand::kLhs;
  const Side& sparse = on_left ? left : right;
  const Side& dense = on_left ? right : left;
  SM_RETURN_IF_ERROR(internal::CheckMetadataShape(
      sparse.array, sparse.axes.contracting, metadata));
  if (dense.length() % 2 != 0 || dense.length() / 2 != sparse.length()) {
    return Mismatch("Contracting dimension sizes should have 2:4 ratio",
                    lhs.shape(), "and", rhs.shape());
  }

  const int rank = lhs.rank();
  PerAxis shape = left.axes.OfBatch(lhs.shape());
  shape[rank - 2] = left.vectors();
  shape[rank - 1] = right.vectors();
  // Its pages are not touched yet, so a result that is too large is the quicker
  // thing to find.
  absl::StatusOr<OwnedTensor> output = OwnedTensor::Zeros(
      options.output_type, absl::MakeSpan(shape.data(), rank));
  if (absl::IsInvalidArgument(output.status())) {
    return absl::OutOfRangeError(output.status().message());
  }
  if (!output.ok()) return output;
  SM_RETURN_IF_ERROR(
      internal::CheckMetadataContents(metadata, sparse.vectors()));
  SM_RETURN_IF_ERROR(
      Multiply(sparse, dense, metadata, options, output->mutable_view()));
  return output;
}

}  // namespace sparse_matmul
