#include "tools/import/npy_layer.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "layers/errors.h"
#include "layers/limits.h"
#include "layers/status_macros.h"
#include "sparse_matmul/internal/block_csr.h"
#include "tools/import/array.h"
#include "tools/import/npy.h"

namespace sparse_matmul::internal {
namespace {

absl::StatusOr<BlockCsr> ToMatrix(const Array& array) {
  if (array.shape.size() != 2) {
    return Invalid("weights must be 2-D, [outputs, inputs], but the shape is ",
                   Bracketed(array.shape));
  }
  const int64_t rows = array.shape[0];
  const int64_t cols = array.shape[1];
  if (std::min(rows, cols) < 1 || std::max(rows, cols) > kMaxDimension ||
      rows * cols > kMaxDenseWeights) {
    return Invalid("the shape is ", Bracketed(array.shape),
                   ", but each side must be from 1 to ", kMaxDimension,
                   ", with at most ", kMaxDenseWeights, " weights in all");
  }
  SM_RETURN_IF_ERROR(CheckFinite(array));
  std::vector<uint8_t> mask(array.values.size());
  std::transform(array.values.begin(), array.values.end(), mask.begin(),
                 [](float weight) { return weight != 0; });
  return ToBlockCsr({ElementType::kFloat32, static_cast<int>(rows),
                     static_cast<int>(cols), array.values.data(), mask},
                    kBlockShapes[0]);
}

absl::Status CheckBias(const Array& bias, const BlockCsr& weights) {
  if (bias.shape == std::vector<int64_t>{weights.rows})
    return CheckFinite(bias);
  const bool fits_transpose = bias.shape == std::vector<int64_t>{weights.cols};
  return Invalid(
      "the bias has shape ", Bracketed(bias.shape), ", but weights of shape ",
      Bracketed({weights.rows, weights.cols}), " need ",
      Bracketed({weights.rows}),
      fits_transpose
          ? ". If they are [inputs, outputs], as in Keras, save their transpose"
          : "");
}

}  // namespace

absl::StatusOr<Linear> ReadNpyLayer(
    const std::string& weights_path,
    const std::optional<std::string>& bias_path) {
  Linear linear;
  BlockCsr& weights = linear.matrix.weights;
  SM_ASSIGN_OR_RETURN(const Array dense, ReadNpy(weights_path));
  SM_ASSIGN_OR_RETURN(weights, InContext(weights_path, ToMatrix(dense)));
  linear.bias.resize(weights.rows);
  if (bias_path.has_value()) {
    SM_ASSIGN_OR_RETURN(Array bias, ReadNpy(*bias_path));
    SM_RETURN_IF_ERROR(InContext(*bias_path, CheckBias(bias, weights)));
    linear.bias = std::move(bias.values);
  }
  return linear;
}

}  // namespace sparse_matmul::internal
