#include "layers/model/graph/encode.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "layers/files/little_endian.h"
#include "layers/model/graph/fixed16.h"
#include "layers/model/graph/int8.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

float ToFloat(ElementType type, const uint8_t* element) {
  float value = 0;
  ToFloats({type}, element, 1, &value);
  return value;
}

}  // namespace

absl::StatusOr<Matrix> Encode(const BlockCsr& weights, ElementType type,
                              InputType input) {
  if (type == ElementType::kFixed16) return ToFixed16(weights, input);
  if (type == ElementType::kInt8) return ToInt8(weights);

  const size_t count = weights.values.size() / sizeof(float);
  Matrix matrix;
  matrix.weights = {type,
                    weights.rows,
                    weights.cols,
                    weights.block,
                    weights.row_starts,
                    weights.block_cols,
                    std::vector<uint8_t>(count * SizeOf(type))};
  absl::Status status;
  for (int row = 0; row < weights.rows && status.ok(); ++row) {
    ForEachInRow(weights, row, [&](int col, const uint8_t* element) {
      const size_t index = (element - weights.values.data()) / sizeof(float);
      uint8_t* rounded = &matrix.weights.values[index * SizeOf(type)];
      const auto weight = LoadLittleEndian<float>(element);
      FromFloats(&weight, 1, {type}, rounded);
      if (status.ok() && std::isinf(ToFloat(type, rounded))) {
        status = Invalid("the weight at row ", row, ", column ", col, ", ",
                         weight, ", is too large for ", NameOf(type),
                         ". fixed16 and float32 can hold it");
      }
    });
  }
  if (!status.ok()) return status;
  return matrix;
}

absl::StatusOr<Linear> Round(const std::string& name, const Linear& layer,
                             ElementType type, InputType input) {
  SM_ASSIGN_OR_RETURN(Matrix matrix,
                      InContext(Describe("layer", name),
                                Encode(layer.matrix.weights, type, input)));
  matrix.diagonal = layer.matrix.diagonal;
  return Linear{std::move(matrix), layer.bias, layer.positions};
}

std::vector<double> DecodeRow(const Matrix& matrix, int row) {
  const BlockCsr& weights = matrix.weights;
  const double scale = IsInteger(weights.type) ? matrix.row_scales[row] : 1;
  std::vector<double> values(weights.cols);
  ForEachInRow(weights, row, [&](int col, const uint8_t* element) {
    values[col] = scale * ToFloat(weights.type, element);
    if (!matrix.column_scales.empty()) values[col] *= matrix.column_scales[col];
  });
  if (!matrix.diagonal.empty())
    values[row % weights.cols] += matrix.diagonal[row];
  return values;
}

}  // namespace sparse_matmul::internal
