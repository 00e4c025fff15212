#include "tools/import/lone_layer.h"

#include <cstdint>
#include <vector>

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

absl::Status CheckWeights(const Array& weights) {
  SM_RETURN_IF_ERROR(CheckMatrixShape(weights.shape));
  return CheckFinite(weights);
}

absl::Status CheckBias(const Array& bias, const Array& weights) {
  if (IsVector(bias, weights.shape[0])) return CheckFinite(bias);
  const bool fits_transpose = IsVector(bias, weights.shape[1]);
  return Invalid(
      "the bias has shape ", Bracketed(bias.shape), ", but weights of shape ",
      Bracketed(weights.shape), " need ", Bracketed({weights.shape[0]}),
      fits_transpose
          ? ". If they are [inputs, outputs], as in Keras, save their transpose"
          : "");
}

}  // namespace sparse_matmul::internal
