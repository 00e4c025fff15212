#include "layers/model/precision/cost.h"

#include <cstddef>
#include <cstdint>
#include <vector>

#include "layers/files/little_endian.h"
#include "layers/tiling.h"
#include "numerics/kernels/kernel_table.h"

namespace sparse_matmul::internal {
namespace {

// Beside the tiles: starting a product, and turning its input into integers,
// for which it has to wait.
constexpr double kCyclesToStart = 60;
constexpr double kCyclesToFindAScale = 70;
constexpr double kCyclesToScaleAnInput = 0.4;

constexpr double kInt8OverPanels = 0.8;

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

// A lane's cycles on an ISA, over those that `Cost` gives for AVX2.
double Factor(const IsaTraits& traits, const Lane& lane, ElementType type) {
  const int rows = RowsOfLane(lane).size();
  if (rows >= kPanelRows) return traits.panels[static_cast<int>(type)];
  if (type == ElementType::kInt8x16 && traits.widens_small_int8x16 &&
      (rows < 8 || LayoutOf(lane.format, type).width != 4))
    type = ElementType::kFixed16;
  const double factor = traits.panels[static_cast<int>(type)] /
                        traits.panel_costs[static_cast<int>(type)];
  return 1 + traits.share_in_small_tiles * (factor - 1);
}

}  // namespace

double EstimateCycles(const Linear& layer, ElementType type, IsaKind isa) {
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
    const IsaTraits traits = TraitsOf(isa);
    const bool stays_narrow = type == ElementType::kInt8
                                  ? traits.batches_int8
                                  : traits.batches_int8x16;
    double share = 1;
    if (IsByte(type) && layer.positions > 1 && !stays_narrow) {
      if (type == ElementType::kInt8) share = kInt8OverPanels;
      type = ElementType::kFixed16;
    }
    TilingHints hints = TilingHintsFor(traits, type);
    hints.for_batches = layer.positions > 1;
    for (const Lane& lane :
         TileRows(Pattern(weights, type), {0, weights.rows}, hints))
      cycles += share * Factor(traits, lane, type) * Cost(lane, type);
  }
  return cycles * layer.positions;
}

double CyclesToScaleColumns(const Linear& layer) {
  return (kCyclesToStart / 2 +
          kCyclesToScaleAnInput / 2 * layer.matrix.weights.cols) *
         layer.positions;
}

}  // namespace sparse_matmul::internal
