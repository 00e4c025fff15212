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

// A lane's cycles on `isa`, over those that `Cost` gives for AVX2.
double Factor(IsaKind isa, const Lane& lane, ElementType type) {
  // By ElementType. AVX-512's are measured, with VNNI. ARM's are llvm-mca's, as
  // the geometric mean of a small core and a large one.
  constexpr double kPanels[][kWeightTypeCount] = {
      {1, 1, 1, 1, 1, 1},
      {0.85, 1, 1, 0.85, 0.75, 0.7},
      {1.2, 1.9, 2.7, 2.9, 5, 3.9},
      {1.2, 1.9, 2.7, 2.9, 1.4, 1.8}};
  const double factor = kPanels[static_cast<int>(isa)][static_cast<int>(type)];
  const bool is_panel = RowsOfLane(lane).size() >= 32;
  // Small tiles spend much of their time on inputs, which wide vectors do not
  // save.
  return isa == IsaKind::kAvx512 && !is_panel ? (1 + factor) / 2 : factor;
}

}  // namespace

const char* NameOf(IsaKind isa) {
  constexpr const char* kNames[] = {"avx2", "avx512", "neon", "neon_dot"};
  return kNames[static_cast<int>(isa)];
}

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
    // With several positions, int8x16 is packed as fixed16, except with ARM's
    // dot products. On AVX2, int8 has no panels and is then little faster.
    double share = 1;
    if (IsByte(type) && layer.positions > 1 && isa != IsaKind::kNeonDot &&
        (type == ElementType::kInt8x16 || isa == IsaKind::kAvx2)) {
      if (type == ElementType::kInt8) share = kInt8OverPanels;
      type = ElementType::kFixed16;
    }
    const bool is_x86 = isa == IsaKind::kAvx2 || isa == IsaKind::kAvx512;
    const Shuffles shuffles = {0, /*windows=*/is_x86 || IsInteger(type),
                               /*for_batches=*/layer.positions > 1};
    for (const Lane& lane :
         TileRows(Pattern(weights, type), {0, weights.rows}, shuffles))
      cycles += share * Factor(isa, lane, type) * Cost(lane, type);
  }
  return cycles * layer.positions;
}

double CyclesToScaleColumns(const Linear& layer) {
  return (kCyclesToStart / 2 +
          kCyclesToScaleAnInput / 2 * layer.matrix.weights.cols) *
         layer.positions;
}

}  // namespace sparse_matmul::internal
