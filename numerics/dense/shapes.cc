#include "numerics/dense/shapes.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal::dense {
namespace {

using Shape = absl::Span<const int64_t>;

absl::Status CheckOperand(Shape shape) {
  if (shape.empty()) return Invalid("a scalar is neither vector nor matrix");
  if (shape.size() > kMaxTensorRank)
    return Invalid("the limit is ", kMaxTensorRank, " axes");
  if (*std::min_element(shape.begin(), shape.end()) < 0)
    return Invalid("a size is negative");
  return absl::OkStatus();
}

absl::Status MatchMatrices(Shape x, Shape y, const MatMulOptions& options,
                           Shapes& shapes) {
  const int x_last = static_cast<int>(x.size()) - 1;
  const int y_last = static_cast<int>(y.size()) - 1;
  shapes.depth.x = shapes.depth.y = 0;
  if (x_last > 0) {
    shapes.rows.x = options.transpose_x ? x_last : x_last - 1;
    shapes.depth.x = options.transpose_x ? x_last - 1 : x_last;
    shapes.rows.size = x[shapes.rows.x];
  }
  if (y_last > 0) {
    shapes.depth.y = options.transpose_y ? y_last : y_last - 1;
    shapes.cols.y = options.transpose_y ? y_last - 1 : y_last;
    shapes.cols.size = y[shapes.cols.y];
  }
  shapes.depth.size = x[shapes.depth.x];
  if (y[shapes.depth.y] == shapes.depth.size) return absl::OkStatus();
  return Invalid("the axes to sum over have sizes ", shapes.depth.size, " and ",
                 y[shapes.depth.y]);
}

// They line up from the right. An operand is absent where it is broadcast.
absl::Status MatchBatches(Shape x, Shape y, Shapes& shapes) {
  const auto x_rank = static_cast<int>(x.size());
  const auto y_rank = static_cast<int>(y.size());
  for (int back = std::max(x_rank, y_rank); back > 2; --back) {
    const int64_t x_size = back <= x_rank ? x[x_rank - back] : 1;
    const int64_t y_size = back <= y_rank ? y[y_rank - back] : 1;
    if (x_size != y_size && x_size != 1 && y_size != 1) {
      return Invalid("batch axes of sizes ", x_size, " and ", y_size,
                     " do not broadcast");
    }
    shapes.batch.push_back({x_size == 1 ? y_size : x_size,
                            x_size == 1 ? Index::kAbsent : x_rank - back,
                            y_size == 1 ? Index::kAbsent : y_rank - back});
  }
  return absl::OkStatus();
}

absl::Status PlaceInResult(const std::vector<int>& perm, Shapes& shapes) {
  PerAxis<Index*> product;
  for (Index& index : shapes.batch) product.push_back(&index);
  if (shapes.rows.x != Index::kAbsent) product.push_back(&shapes.rows);
  if (shapes.cols.y != Index::kAbsent) product.push_back(&shapes.cols);
  const auto rank = static_cast<int>(product.size());
  const auto bad_perm = [&] {
    return Invalid("perm [", absl::StrJoin(perm, ", "),
                   "] is not an order of the product's ", rank, " axes");
  };
  if (!perm.empty() && perm.size() != product.size()) return bad_perm();
  int64_t elements = 1;
  for (int axis = 0; axis < rank; ++axis) {
    const int from = perm.empty() ? axis : perm[axis];
    if (from < -rank || from >= rank) return bad_perm();
    Index& index = *product[from < 0 ? from + rank : from];
    if (index.out != Index::kAbsent) return bad_perm();
    index.out = axis;
    shapes.result.push_back(index.size);
    if (index.size > 0 &&
        __builtin_mul_overflow(elements, index.size, &elements)) {
      return Invalid("the result would have too many elements to count");
    }
  }
  return absl::OkStatus();
}

absl::Status Match(Shape x, Shape y, const MatMulOptions& options,
                   Shapes& shapes) {
  SM_RETURN_IF_ERROR(CheckOperand(x));
  SM_RETURN_IF_ERROR(CheckOperand(y));
  SM_RETURN_IF_ERROR(MatchMatrices(x, y, options, shapes));
  SM_RETURN_IF_ERROR(MatchBatches(x, y, shapes));
  return PlaceInResult(options.perm, shapes);
}

std::string OperandText(Shape shape, bool transposed) {
  return absl::StrCat(Bracketed(shape),
                      transposed && shape.size() > 1 ? " transposed" : "");
}

}  // namespace

absl::Status MatchShapes(Shape x, Shape y, const MatMulOptions& options,
                         Shapes& shapes) {
  absl::Status status = Match(x, y, options, shapes);
  if (status.ok()) return status;
  return InContext(
      absl::StrCat("cannot multiply ", OperandText(x, options.transpose_x),
                   " by ", OperandText(y, options.transpose_y)),
      status);
}

}  // namespace sparse_matmul::internal::dense
