#include "tools/import/npy_layer.h"

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "layers/errors.h"
#include "layers/model/graph_builder.h"
#include "layers/status_macros.h"
#include "tools/import/array.h"
#include "tools/import/npy.h"

namespace sparse_matmul::internal {
namespace {

using Shape = std::vector<int64_t>;

absl::StatusOr<Array> ParseWeights(absl::Span<const uint8_t> file) {
  SM_ASSIGN_OR_RETURN(Array weights, ParseNpy(file));
  SM_RETURN_IF_ERROR(CheckMatrixShape(weights.shape));
  SM_RETURN_IF_ERROR(CheckFinite(weights));
  return weights;
}

// Whether `array` is one row or column of `size` values.
bool IsVector(const Array& array, int64_t size) {
  return array.shape == Shape{size} || array.shape == Shape{1, size} ||
         array.shape == Shape{size, 1};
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

}  // namespace

absl::StatusOr<Linear> ReadNpyLayer(
    const std::string& path, absl::Span<const uint8_t> file,
    const std::optional<std::string>& bias_path) {
  SM_ASSIGN_OR_RETURN(const Array weights, InContext(path, ParseWeights(file)));
  if (!bias_path.has_value()) {
    return MakeLinear(weights.values, std::vector<float>(weights.shape[0]));
  }
  SM_ASSIGN_OR_RETURN(Array bias, ReadNpy(*bias_path));
  SM_RETURN_IF_ERROR(InContext(*bias_path, CheckBias(bias, weights)));
  return MakeLinear(weights.values, std::move(bias.values));
}

}  // namespace sparse_matmul::internal
