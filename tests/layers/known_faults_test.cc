// Ten faults of the original csrblocksparse library, which programs that move
// to this one may have been working around.

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sparse_matmul/sparse_matmul.h"
#include "tests/support/generators.h"
#include "tests/support/isas.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_folder.h"
#include "tests/support/threads.h"
#include "tests/support/typed_layers.h"

namespace csrblocksparse::test {
namespace {

using sparse_matmul::internal::FailsWith;
using sparse_matmul::internal::IsOk;
using sparse_matmul::internal::TempFolder;

class KnownFaultsTest : public testing::Test {
 protected:
  DenseLayer With(const Mask& mask) {
    return RandomLayer(mask, kFormats<Fixed>, random_);
  }

  DenseLayer WithBlocks(int rows, int cols, Block block) {
    return With(BlockMask(rows, cols, block, 0.3, random_));
  }

  Random random_;
};

// Holds back each worker's inputs until its peer has done all that it can do
// without them. Any that were read early would then be zeros.
void ExpectNoEarlyReads(const FixedLayer& layer, const DenseLayer& dense,
                        int boundary) {
  const std::vector<double> ones(layer.cols(), 1);
  const std::vector<double> expected = Float64Product(dense, ones.data());
  for (const int early : {0, 1}) {
    CacheAlignedVector<Fixed> rhs(layer.cols());
    CacheAlignedVector<FixedLayer::BiasType> out(layer.rows());
    const auto produce_and_run = [&](int tid) {
      std::fill(rhs.begin() + (tid == 0 ? 0 : boundary),
                tid == 0 ? rhs.begin() + boundary : rhs.end(), Fixed(1.0F));
      layer.SpMM_bias(rhs, &out, /*relu=*/false, tid);
    };
    {
      const BackgroundCall first([&] { produce_and_run(early); });
      EXPECT_TRUE(first.Sleeps());
      produce_and_run(1 - early);
    }
    for (int row = 0; row < layer.rows(); ++row) {
      ASSERT_EQ(Decode(kFormats<Fixed>.sum, out[row].raw_val()), expected[row]);
    }
  }
}

TEST_F(KnownFaultsTest, SplitPointsAreReadInTheProducersBlockHeight) {
  for (const Block from : {Block{1, 4}, Block{16, 1}}) {
    FixedLayer producer = MakeLayer<Fixed>(WithBlocks(160, 64, from));
    const DenseLayer dense = WithBlocks(64, 160, {4, 4});
    FixedLayer layer = MakeLayer<Fixed>(dense);
    ASSERT_NE(producer.block_height(), layer.block_height());
    producer.PrepareForThreads(2);
    layer.PrepareForThreads(2);
    const int boundary = producer.split_points()[1] * producer.block_height();

    layer.SliceForThreads(producer.split_points());
    ExpectNoEarlyReads(layer, dense, boundary);
    ASSERT_THAT(layer.SliceForThreads(producer), IsOk());
    ExpectNoEarlyReads(layer, dense, boundary);
  }
}

TEST_F(KnownFaultsTest, AWorkerWithNoOwnInputsOrNoBlocksLosesNothing) {
  for (const int kept_rows : {64, 4, 0}) {
    const DenseLayer dense =
        With(MaskWhere(64, 64, [&](int row, int) { return row < kept_rows; }));
    FixedLayer layer = MakeLayer<Fixed>(dense);
    layer.PrepareForThreads(4);
    layer.SliceForThreads({0, 0, 9, 16, 16});
    EXPECT_TRUE(MatchesOracle(layer, dense, Concurrently()));
  }
}

TEST_F(KnownFaultsTest, SkewedRowsGiveSplitPointsWithinTheMatrix) {
  const DenseLayer dense = With(MaskWhere(
      36, 128, [](int row, int col) { return row >= 32 || col < 4; }));
  FixedLayer layer = MakeLayer<Fixed>(dense);
  ASSERT_EQ(layer.block_height(), 4);
  for (int workers = 2; workers <= 12; ++workers) {
    layer.PrepareForThreads(workers);
    const std::vector<int>& points = layer.split_points();
    EXPECT_EQ(points.front(), 0);
    EXPECT_EQ(points.back(), 9);
    EXPECT_TRUE(std::is_sorted(points.begin(), points.end()));
    EXPECT_TRUE(MatchesOracle(layer, dense));
  }
}

TEST_F(KnownFaultsTest, AReusedProducerConsumerNeitherHangsNorPassesEarly) {
  ProducerConsumer lock(1, 1);
  for (int round = 0; round < 3; ++round) lock.produce();
  for (int round = 0; round < 3; ++round) lock.consume();
  const BackgroundCall fourth([&] { lock.consume(); });
  EXPECT_TRUE(fourth.Sleeps());
  lock.produce();
}

// The workers take turns, so a layer that was still sliced would hang.
TEST_F(KnownFaultsTest, PreparingAgainOrDoublingLeavesNoStaleSlices) {
  const DenseLayer dense = WithBlocks(64, 64, {4, 4});
  FixedLayer layer = MakeLayer<Fixed>(dense);
  layer.PrepareForThreads(2);
  layer.SliceForThreads({0, 5, 16});
  layer.PrepareForThreads(3);
  EXPECT_TRUE(MatchesOracle(layer, dense));
  layer.SliceForThreads({0, 5, 6, 16});
  layer.DoubleBlockHeight();
  EXPECT_THAT(layer.split_points(),
              testing::ElementsAre(0, testing::_, testing::_, 8));
  EXPECT_TRUE(MatchesOracle(layer, dense));
}

TEST_F(KnownFaultsTest, ColumnOffsetsDoNotWrapPast8192Floats) {
  const DenseLayer dense = With(MaskWhere(
      8, 20000, [](int, int col) { return col < 4 || col >= 19996; }));
  ForEachIsa([&] {
    DenseLayer floats = dense;
    floats.bias.assign(8, 0);
    EXPECT_TRUE(MatchesOracle(MakeLayer<float>(floats), floats));
  });
}

TEST_F(KnownFaultsTest, DoublingKeepsAnOddLastBlockRowAndEveryColumnCount) {
  const DenseLayer dense = WithBlocks(36, 64, {4, 4});
  FixedLayer layer = MakeLayer<Fixed>(dense);
  for (const int height : {8, 16, 32, 64}) {
    layer.DoubleBlockHeight();
    EXPECT_EQ(layer.block_height(), height);
    EXPECT_EQ(layer.rows(), 36);
    for (Call call; call.columns <= 6; ++call.columns) {
      EXPECT_TRUE(MatchesOracle(layer, dense, call));
    }
  }
}

TEST_F(KnownFaultsTest, SlicedFixedEightByFourRoundsAlikeOnEveryIsa) {
  const DenseLayer dense = WithBlocks(128, 64, {8, 4});
  ForEachIsa([&] {
    FixedLayer layer = MakeLayer<Fixed>(dense);
    ASSERT_EQ(layer.block_height(), 8);
    layer.PrepareForThreads(2);
    layer.SliceForThreads({0, 3, 8});
    EXPECT_TRUE(MatchesOracleAs<Fixed>(layer, dense, Concurrently()));
    EXPECT_TRUE(MatchesOracleAs<fixed32<10>>(layer, dense, Concurrently()));
  });
}

TEST_F(KnownFaultsTest, OnePartlyFilledBlockKeepsTheBlockShape) {
  DenseLayer dense = WithBlocks(64, 64, {4, 4});
  *std::find(dense.mask.kept.begin(), dense.mask.kept.end(), 1) = 0;
  const FixedLayer layer = MakeLayer<Fixed>(dense);
  EXPECT_EQ(layer.block_height(), 4);
  EXPECT_EQ(layer.block_width(), 4);
  EXPECT_TRUE(MatchesOracle(layer, dense));
}

TEST_F(KnownFaultsTest, ACorruptFileIsAnErrorAndClippingIsSilent) {
  const TempFolder folder;
  folder.Write("bias.raw.gz", std::string("\x1f\x8b\x08 is where gzip ends"));
  FixedLayer layer;
  testing::internal::CaptureStderr();
  EXPECT_THAT(LoadSparseLayer("", /*zipped=*/true, &layer, folder.Path()),
              FailsWith("bias.raw.gz"));
  EXPECT_EQ(Fixed(1e9F).raw_val(), INT16_MAX);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

}  // namespace
}  // namespace csrblocksparse::test
