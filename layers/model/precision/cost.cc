#include "layers/model/precision/cost.h"

#include <cstddef>
#include <cstdint>
#include <vector>

#include "layers/files/little_endian.h"
#include "layers/tiling.h"

namespace sparse_matmul::internal {
namespace {

// Beside the tiles: starting a product, and turning its input into integers,
// for which it has to wait.
constexpr double kCyclesToStart = 60;
constexpr double kCyclesToFindAScale = 70;
constexpr double kCyclesToScaleAnInput = 0.4;

// A matrix of `type` with the same zeros, which are all that tiling looks at.
BlockCsr Pattern(BlockCsr weights, ElementType type) {
  const size_t count = weights.values.size() / sizeof(float);
  const size_t size = SizeOf(type);
  std::vector<uint8_t> values(count * size);
  for (size_t i = 0; i < count; ++i) {
    if (LoadLittleEndian<float>(weights.values.data(), i) != 0)
      values[i * size] = 1;
  }
  weights.type = type;
  weights.values.swap(values);
  return weights;
}

}  // namespace

double EstimateCycles(const Linear& layer, ElementType type) {
  const BlockCsr& weights = layer.matrix.weights;
  const auto in_vectors = [](double floats) { return floats / kWordsInVector; };
  double cycles = kCyclesToStart +
                  in_vectors(static_cast<double>(layer.matrix.diagonal.size()));
  if (weights.cols <= kThinCols) {
    // These run dense and in float, whatever is stored.
    cycles += in_vectors(1.0 * weights.rows * weights.cols);
  } else {
    if (IsInteger(type))
      cycles += kCyclesToFindAScale + kCyclesToScaleAnInput * weights.cols;
    for (const Lane& lane : TileRows(Pattern(weights, type), {0, weights.rows}))
      cycles += Cost(lane, type);
  }
  return cycles * layer.positions;
}

double CyclesToScaleColumns(const Linear& layer) {
  return (kCyclesToStart / 2 +
          kCyclesToScaleAnInput / 2 * layer.matrix.weights.cols) *
         layer.positions;
}

}  // namespace sparse_matmul::internal
