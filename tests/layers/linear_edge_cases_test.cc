// Shapes and values at which kernels tend to go wrong.

#include <cmath>
#include <vector>

#include "gtest/gtest.h"
#include "sparse_matmul/layers/sparse_linear_layer.h"
#include "tests/support/generators.h"
#include "tests/support/isas.h"
#include "tests/support/typed_layers.h"

namespace csrblocksparse::test {
namespace {

// Runs two columns on each ISA, against both guard pages and off alignment.
template <typename T>
void ExpectMaskWorksAs(const Mask& mask, int workers) {
  Random random;
  const DenseLayer dense = RandomLayer(mask, kFormats<T>, random);
  ForEachIsa([&] {
    auto layer = MakeLayer<T>(dense);
    layer.PrepareForThreads(workers);
    EXPECT_EQ(layer.rows(), mask.rows);
    EXPECT_EQ(layer.cols(), mask.cols);
    Call call;
    call.columns = 2;
    for (const Placement placement : kPlacements) {
      call.placement = placement;
      EXPECT_TRUE(MatchesOracle(layer, dense, call));
    }
  });
}

void ExpectMaskWorks(const Mask& mask, int workers = 1) {
  ExpectMaskWorksAs<float>(mask, workers);
  ExpectMaskWorksAs<Fixed>(mask, workers);
}

TEST(LinearEdgeCasesTest, OddShapesTouchNothingOutsideOffsetBuffers) {
  Random random;
  for (const int rows : {1, 3, 17, 65, 257}) {
    for (const int cols : {1, 3, 17, 65, 257}) {
      ExpectMaskWorks(FullMask(rows, cols));
      ExpectMaskWorks(
          BlockMask(rows, cols, random.OneOf(kBlocks), 0.3, random));
    }
  }
}

TEST(LinearEdgeCasesTest, EmptyRowsGiveTheBias) {
  ExpectMaskWorks(
      MaskWhere(100, 40, [](int row, int) { return row % 37 == 9; }));
}

TEST(LinearEdgeCasesTest, AnAllZeroMatrixGivesTheBias) {
  ExpectMaskWorks(MaskWhere(70, 33, [](int, int) { return false; }), 3);
}

TEST(LinearEdgeCasesTest, NoRowsOrNoColumns) {
  ExpectMaskWorks(FullMask(0, 5), 2);
  ExpectMaskWorks(FullMask(70, 0), 2);
}

TEST(LinearEdgeCasesTest, MoreWorkersThanBlockRows) {
  ExpectMaskWorks(FullMask(2, 6), 4);
  ExpectMaskWorks(FullMask(9, 20), 16);
}

TEST(LinearEdgeCasesTest, MoreThan65535Columns) {
  ExpectMaskWorks(MaskWhere(5, 66001, [](int row, int col) {
    return row < 4 ? col / 4 % 500 == 0 : col > 65530 || col % 999 == 0;
  }));
}

TEST(LinearEdgeCasesTest, MoreThan65535Rows) {
  ExpectMaskWorks(MaskWhere(66001, 2, [](int row, int col) {
    return row > 65500 || (row + col) % 97 == 0;
  }));
}

// 65,535 is the last count that 16 bits hold, and 65,536 the first they do not.
TEST(LinearEdgeCasesTest, RowsAsLongAsASixteenBitIndexAllows) {
  for (const int cols : {65535, 65536}) {
    ExpectMaskWorksAs<Fixed>(FullMask(1, cols), 1);
  }
}

// A pair of products of -32768 overflows 32 bits by itself, and a multiply-add
// instruction may saturate it.
TEST(LinearEdgeCasesTest, ExtremeFixedValuesWrapAlikeOnEveryIsa) {
  using Full = fixed16<0>;
  constexpr double kExtremes[] = {-1, 1 - 0x1p-15};
  Random random;
  std::vector<Mask> masks = {FullMask(127, 67)};
  for (const Block block : kBlocks) {
    masks.push_back(BlockMask(64, 67, block, 0.15, random));
  }
  Call call;
  call.columns = 2;
  for (const double input : kExtremes) {
    call.inputs.insert(call.inputs.end(), 67, input);
  }
  for (const Mask& mask : masks) {
    for (const double weight : kExtremes) {
      const DenseLayer dense = {mask,
                                std::vector<double>(mask.kept.size(), weight),
                                std::vector<double>(mask.rows, 2 * weight)};
      ForEachIsa([&] {
        const auto layer = MakeLayer<Full>(dense);
        EXPECT_TRUE(MatchesOracle(layer, dense, call));
        EXPECT_TRUE(MatchesOracleAs<Full>(layer, dense, call));
      });
    }
  }
}

TEST(LinearEdgeCasesTest, RoundingTheLargestSumDoesNotWrap) {
  using Full = fixed16<0>;
  const DenseLayer dense = {FullMask(2, 1), {0, 0}, {2 - 0x1p-30, -2}};
  ForEachIsa([&] {
    const auto layer = MakeLayer<Full>(dense);
    EXPECT_TRUE(MatchesOracleAs<fixed16<1>>(layer, dense));
    EXPECT_TRUE(MatchesOracleAs<fixed32<2>>(layer, dense));
    EXPECT_TRUE(MatchesOracleAs<float>(layer, dense));
  });
}

TEST(LinearEdgeCasesTest, NanInDroppedWeightsIsIgnored) {
  const int mask[] = {1, 0, 0, 1};
  const float values[] = {2, NAN, INFINITY, 3};
  const SparseLinearLayer<float, float> layer(
      CsrBlockSparseMatrix<float, float>(
          MaskedSparseMatrix<float>(2, 2, mask, values)),
      CacheAlignedVector<float>(2));
  EXPECT_TRUE(MatchesOracle(layer, {FullMask(2, 2), {2, 0, 0, 3}, {0, 0}}));
}

TEST(LinearEdgeCasesTest, NanInOneCallDoesNotReachTheNext) {
  Random random;
  const DenseLayer dense =
      RandomLayer(FullMask(20, 20), kFormats<fp16>, random);
  const auto layer = MakeLayer<fp16>(dense);
  FatCacheAlignedVector<fp16> rhs(20, 7);
  FatCacheAlignedVector<fp16> out(20, 7);
  rhs.FillWith(fp16(NAN));
  layer.SpMM_bias(rhs, &out);
  EXPECT_TRUE(std::isnan(static_cast<float>(out[0])));
  EXPECT_TRUE(MatchesOracleAs<fp16>(layer, dense));
}

}  // namespace
}  // namespace csrblocksparse::test
