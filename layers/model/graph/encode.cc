#include "layers/model/graph/encode.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "layers/files/little_endian.h"
#include "layers/model/graph/fixed16.h"
#include "layers/model/graph/grid.h"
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
  if (IsInteger(type)) {
    if (const auto grid = FindGrid(weights); grid && grid->FitsIn(type))
      return KeepIntegers(weights, *grid, type, input);
  }
  if (type == ElementType::kFixed16) return ToFixed16(weights, input);
  if (IsByte(type)) return ToInt8(weights, type);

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

double DecodeBias(const Linear& layer, int row) {
  const Matrix& matrix = layer.matrix;
  double bias = layer.bias[row];
  if (matrix.column_offsets.empty()) return bias;
  ForEachInRow(matrix.weights, row, [&](int col, const uint8_t* element) {
    bias -= double{matrix.row_scales[row]} * matrix.column_scales[col] *
            ToFloat(matrix.weights.type, element) * matrix.column_offsets[col];
  });
  return bias;
}

void ShareInputLimits(Graph& graph) {
  std::map<int, std::vector<Matrix*>> readers;  // By value.
  for (Node& node : graph.nodes) {
    if (auto* linear = std::get_if<Linear>(&node.operation))
      readers[node.inputs[0]].push_back(&linear->matrix);
  }
  for (auto& [value, matrices] : readers) {
    std::stable_sort(matrices.begin(), matrices.end(),
                     [](const Matrix* a, const Matrix* b) {
                       return a->input_limit < b->input_limit;
                     });
    std::vector<const Matrix*> leaders;
    for (Matrix* matrix : matrices) {
      const auto leader =
          std::find_if(leaders.begin(), leaders.end(), [&](const Matrix* m) {
            return 2 * m->input_limit >= matrix->input_limit &&
                   RoundInputsAlike(*m, *matrix);
          });
      if (leader != leaders.end()) {
        matrix->input_limit = (*leader)->input_limit;
      } else if (leaders.size() < kMostRoundings) {
        leaders.push_back(matrix);
      }
    }
  }
}

}  // namespace sparse_matmul::internal
