// Every product kernel, reached by packing a matrix in each tile format in turn
// whether or not the tiler would choose it.

#include "layers/packed_rows.h"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "gtest/gtest.h"
#include "layers/tiling.h"
#include "numerics/kernels/kernel_table.h"
#include "numerics/kernels/tiles.h"
#include "sparse_matmul/internal/block_csr.h"
#include "tests/support/generators.h"
#include "tests/support/isas.h"

namespace sparse_matmul::internal {
namespace {

namespace test = csrblocksparse::test;

constexpr int kRows = 2 * kTallestTile;
constexpr int kCols = 75;

std::vector<float> RandomFloats(int count, test::Random& random) {
  std::vector<float> values(count);
  for (float& value : values) {
    value = static_cast<float>(2 * random.Fraction() - 1);
  }
  return values;
}

std::vector<uint8_t> Encode(const std::vector<float>& values,
                            NumberFormat format) {
  std::vector<uint8_t> bytes(values.size() * SizeOf(format.type));
  FromFloats(values.data(), values.size(), format, bytes.data());
  return bytes;
}

// A matrix whose weights lie in random tiles of one format.
struct Tiled {
  BlockCsr matrix;
  std::vector<Lane> lanes;
};

Tiled RandomTiles(TileFormat format, NumberFormat weights,
                  test::Random& random) {
  const TileLayout layout = LayoutOf(format, weights.type);
  Tiled tiled;
  std::vector<uint8_t> mask(size_t{kRows} * kCols);
  for (int top = 0; top < kRows; top += layout.height) {
    Lane& lane = tiled.lanes.emplace_back(Lane{format, top, {}});
    const double density = random.Fraction();
    for (int col = 0; col < kCols; ++col) {
      const int tile = col / layout.width;
      if (col % layout.width == 0 && random.Chance(density)) {
        lane.tiles.push_back(tile);
      }
      if (lane.tiles.empty() || lane.tiles.back() != tile) continue;
      for (int r = 0; r < layout.height; ++r) mask[(top + r) * kCols + col] = 1;
    }
  }
  const auto values = Encode(RandomFloats(kRows * kCols, random), weights);
  tiled.matrix =
      ToBlockCsr({weights.type, kRows, kCols, values.data(), mask}, {1, 1});
  return tiled;
}

void ForEachKernel(const std::function<void(TileFormat format)>& check) {
  test::ForEachIsa([&] {
    for (int format = 0; format < kTileFormats; ++format) {
      SCOPED_TRACE(testing::Message() << "tile format " << format);
      check(static_cast<TileFormat>(format));
    }
  });
}

void ExpectBatchesEqualSingles(TileFormat format, NumberFormat weights) {
  SCOPED_TRACE(NameOf(weights.type));
  test::Random random;
  const Tiled tiled = RandomTiles(format, weights, random);
  const PackedRows packed(tiled.matrix, {0, kRows}, tiled.lanes,
                          ActiveKernelsOrDie());
  const bool fixed = weights.type == ElementType::kFixed16;
  const NumberFormat input_format = fixed ? weights : NumberFormat{};
  const auto inputs =
      Encode(RandomFloats(kMaxColumns * kCols, random), input_format);
  const auto bias = packed.BySlot(RandomFloats(kRows, random));
  const auto row_scales = packed.BySlot(RandomFloats(kRows, random));
  const auto column_scales = RandomFloats(kMaxColumns, random);

  const auto multiply = [&](size_t first, int columns, uint32_t* output) {
    ProductOperands operands;
    operands.input = &inputs[first * kCols * SizeOf(input_format.type)];
    operands.input_stride = kCols;
    operands.initial = bias.data();
    operands.output = output + first * kRows;
    operands.output_stride = kRows;
    if (fixed) operands.row_scales = row_scales.data();
    for (int b = 0; b < columns; ++b) {
      operands.column_scales[b] = column_scales[first + b];
    }
    packed.Multiply(operands, columns, Sweep::kForwards);
  };
  std::vector<uint32_t> singles;
  for (int columns = 1; columns <= kMaxColumns; ++columns) {
    singles.resize(singles.size() + kRows);
    multiply(columns - 1, 1, singles.data());
    std::vector<uint32_t> batch(singles.size());
    multiply(0, columns, batch.data());
    ASSERT_EQ(batch, singles) << columns << " columns";
  }
}

TEST(PackedRowsTest, AColumnHasTheSameBitsInABatchOfAnySize) {
  ForEachKernel([](TileFormat format) {
    ExpectBatchesEqualSingles(format, {ElementType::kFloat32});
    ExpectBatchesEqualSingles(format, {ElementType::kBfloat16});
    ExpectBatchesEqualSingles(format, {ElementType::kFloat16});
    ExpectBatchesEqualSingles(format, {ElementType::kFixed16, 12});
  });
}

}  // namespace
}  // namespace sparse_matmul::internal
