#include "tools/compress/cost_model.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "layers/files/little_endian.h"
#include "layers/model/packed_linear.h"
#include "layers/tiling.h"
#include "tools/compress/prune.h"

namespace sparse_matmul::internal {
namespace {

// Beside the tiles: starting a product, and finding the scale of its input.
constexpr double kCyclesToStart = 60;
constexpr double kCyclesToScaleAnInput = 0.4;

// A matrix of `type` with the same zeros, which are all that tiling looks at.
BlockCsr Pattern(const BlockCsr& weights, const std::vector<bool>& kept,
                 ElementType type) {
  const bool filled = std::count(kept.begin(), kept.end(), false) > 0;
  BlockCsr pattern = KeepBlocks(weights, kept);
  const size_t count = pattern.values.size() / sizeof(float);
  const size_t size = SizeOf(type);
  std::vector<uint8_t> values(count * size);
  for (size_t i = 0; i < count; ++i) {
    if (filled || LoadLittleEndian<float>(pattern.values.data(), i) != 0)
      values[i * size] = 1;
  }
  pattern.type = type;
  pattern.values.swap(values);
  return pattern;
}

}  // namespace

double EstimateCycles(const Linear& layer, const std::vector<bool>& kept,
                      ElementType type) {
  const BlockCsr& weights = layer.matrix.weights;
  const auto in_vectors = [](double floats) { return floats / kWordsInVector; };
  double cycles = kCyclesToStart +
                  in_vectors(static_cast<double>(layer.matrix.diagonal.size()));
  if (weights.cols <= kThinCols) {
    // These run dense and in float, whatever is stored.
    cycles += in_vectors(1.0 * weights.rows * weights.cols);
  } else {
    if (IsInteger(type)) cycles += kCyclesToScaleAnInput * weights.cols;
    for (const Lane& lane :
         TileRows(Pattern(weights, kept, type), {0, weights.rows}))
      cycles += Cost(lane, type);
  }
  return cycles * layer.positions;
}

}  // namespace sparse_matmul::internal
