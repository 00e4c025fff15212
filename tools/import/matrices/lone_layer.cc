#include "tools/import/matrices/lone_layer.h"

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/strings/match.h"
#include "layers/model/graph/graph_builder.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

using Shape = std::vector<int64_t>;

// Whether `array` is one row or column of `size` values.
bool IsVector(const Array& array, int64_t size) {
  return array.shape == Shape{size} || array.shape == Shape{1, size} ||
         array.shape == Shape{size, 1};
}

}  // namespace

absl::StatusOr<Shape> ShapeAsMatrix(Shape shape) {
  Shape fewer = shape;
  for (size_t axis = fewer.size(); axis-- > 0 && fewer.size() > 2;) {
    if (fewer[axis] == 1)
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(axis));
  }
  if (fewer.size() == 2) shape = fewer;
  SM_RETURN_IF_ERROR(CheckMatrixShape(shape));
  return shape;
}

absl::StatusOr<BlockCsr> ToWeights(const Array& weights) {
  SM_ASSIGN_OR_RETURN(const Shape shape, ShapeAsMatrix(weights.shape));
  SM_RETURN_IF_ERROR(CheckFinite(weights));
  return MakeLinear(weights.values, std::vector<float>(shape[0]))
      .matrix.weights;
}

absl::Status CheckBias(const Array& bias, const BlockCsr& weights) {
  if (IsVector(bias, weights.rows)) return CheckFinite(bias);
  return Invalid(
      "the bias has shape ", Bracketed(bias.shape), ", but weights of shape ",
      Bracketed({weights.rows, weights.cols}), " need ",
      Bracketed({weights.rows}),
      IsVector(bias, weights.cols)
          ? ". If they are [inputs, outputs], as in Keras, save their transpose"
          : "");
}

bool IsOneMatrix(const NamedArrays& arrays) {
  if (arrays.size() != 1) return false;
  const auto& [name, stored] = *arrays.begin();
  return stored.is_float() && ShapeAsMatrix(stored.array.shape).ok() &&
         !absl::StrContains(name, "kernel") &&
         !absl::StrContains(name, "weight_hh") &&
         !absl::StrContains(name, "weight_ih");
}

}  // namespace sparse_matmul::internal
