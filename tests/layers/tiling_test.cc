// Packing follows the weights. These tests name no tile format, since those are
// tuned.

#include "layers/tiling.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "numerics/kernels/panel_costs.h"
#include "numerics/kernels/tiles.h"
#include "sparse_matmul/internal/block_csr.h"
#include "tests/support/generators.h"

namespace sparse_matmul::internal {
namespace {

namespace test = csrblocksparse::test;
using testing::Each;

constexpr int kSize = 256;

// The height of the lane that holds each row. Every weight is stored, as 1 or
// as `zero`, so the block shape tells the tiler nothing.
std::vector<int> LaneHeights(const test::Mask& mask, float zero = 0,
                             Range rows = {0, kSize},
                             TilingHints hints = {0, /*windows=*/true}) {
  std::vector<float> values(mask.kept.begin(), mask.kept.end());
  for (float& value : values) value = value == 0 ? zero : value;
  const std::vector<uint8_t> all(values.size(), 1);
  const BlockCsr matrix = ToBlockCsr(
      {ElementType::kFloat32, mask.rows, mask.cols, values.data(), all},
      {4, 4});
  std::vector<int> heights(rows.size());
  for (const Lane& lane : TileRows(matrix, rows, hints)) {
    const int height = LayoutOf(lane.format, matrix.type).height;
    for (int row = lane.first_row; row < lane.first_row + height; ++row) {
      EXPECT_EQ(heights.at(row - rows.begin), 0) << "two lanes at row " << row;
      heights.at(row - rows.begin) = height;
    }
  }
  return heights;
}

test::Mask Scattered() {
  test::Random random;
  return test::BlockMask(kSize, kSize, {4, 4}, 0.05, random);
}

TEST(TilingTest, DenseRegionsGetTallPanels) {
  EXPECT_THAT(LaneHeights(test::FullMask(kSize, kSize)), Each(testing::Ge(32)));
  EXPECT_THAT(LaneHeights(test::BlockDiagonalMask(kSize, kSize, 64)),
              Each(testing::Ge(32)));
}

TEST(TilingTest, ScatteredBlocksGetSmallTiles) {
  EXPECT_THAT(LaneHeights(Scattered()), Each(testing::Le(16)));
}

TEST(TilingTest, ScatteredWeightsGetWindowsUnlessFewOrMany) {
  const auto heights_at = [](double density) {
    test::Random random;
    return LaneHeights(test::BlockMask(kSize, kSize, {1, 1}, density, random));
  };
  EXPECT_THAT(heights_at(0.003), Each(testing::Ne(8)));
  EXPECT_THAT(heights_at(0.15), Each(8));
  EXPECT_THAT(heights_at(0.7), Each(testing::Ge(32)));
}

TEST(TilingTest, CheaperPanelsHoldMoreZeros) {
  test::Random random;
  const test::Mask mask = test::BlockMask(kSize, kSize, {4, 4}, 0.7, random);
  const auto tall_rows = [&](const PanelCosts& costs) {
    TilingHints hints;
    hints.panel_cost = costs[static_cast<int>(ElementType::kFloat32)];
    const std::vector<int> heights = LaneHeights(mask, 0, {0, kSize}, hints);
    return std::count_if(heights.begin(), heights.end(),
                         [](int height) { return height >= kPanelRows; });
  };
  EXPECT_GT(tall_rows(kNeonPanelCosts), tall_rows(kX86PanelCosts));
}

TEST(TilingTest, ABatchOfFloatsNeedsMoreZerosForWindows) {
  const auto heights_at = [](double density, bool for_batches) {
    test::Random random;
    return LaneHeights(test::BlockMask(kSize, kSize, {1, 1}, density, random),
                       0, {0, kSize}, {0, /*windows=*/true, for_batches});
  };
  EXPECT_THAT(heights_at(0.22, false), Each(8));
  EXPECT_THAT(heights_at(0.22, true), Each(testing::Ge(32)));
  EXPECT_THAT(heights_at(0.09, true), Each(8));
}

TEST(TilingTest, WideWindowsLeaveNarrowOnesWhereTheyDoNotFit) {
  TilingHints hints;
  hints.windows = hints.wide_windows = true;
  test::Random random;
  const test::Mask mask = test::BlockMask(kSize, kSize, {1, 1}, 0.15, random);
  EXPECT_THAT(LaneHeights(mask, 0, {0, kSize}, hints), Each(16));
  std::vector<int> heights(32, 8);
  std::fill_n(heights.begin() + 8, 16, 16);
  EXPECT_EQ(LaneHeights(mask, 0, {8, 40}, hints), heights);
}

TEST(TilingTest, ABatchOnWidePanelsNeedsMoreZerosForSmallTiles) {
  TilingHints hints;
  hints.wide_panels = true;
  test::Random random;
  const test::Mask mask = test::BlockMask(kSize, kSize, {4, 4}, 0.75, random);
  EXPECT_THAT(LaneHeights(mask, 0, {0, kSize}, hints), Each(testing::Le(16)));
  hints.for_batches = true;
  EXPECT_THAT(LaneHeights(mask, 0, {0, kSize}, hints), Each(testing::Ge(8)));
}

TEST(TilingTest, OneMatrixCanHaveBoth) {
  const test::Mask scattered = Scattered();
  const std::vector<int> heights =
      LaneHeights(test::MaskWhere(kSize, kSize, [&](int row, int col) {
        return row < 64 || scattered.kept[row * kSize + col] != 0;
      }));
  EXPECT_GE(heights.front(), 32);
  EXPECT_LE(heights.back(), 16);
}

TEST(TilingTest, NegativeZerosAreZeros) {
  EXPECT_EQ(LaneHeights(Scattered(), -0.0F), LaneHeights(Scattered(), 0.0F));
}

TEST(TilingTest, EachRowOfARangeIsInExactlyOneLane) {
  test::Random random;
  for (int trial = 0; trial < 20; ++trial) {
    const test::Mask mask = test::AnyMask(kSize, 50, random);
    const int begin = random.Between(0, kSize);
    EXPECT_THAT(LaneHeights(mask, 0, {begin, random.Between(begin, kSize)}),
                Each(testing::Gt(0)));
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
