// The interface of SparseLinearLayer. linear_properties_test.cc checks its
// arithmetic.

#include "sparse_matmul/layers/sparse_linear_layer.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/generators.h"
#include "tests/support/status_matchers.h"
#include "tests/support/threads.h"
#include "tests/support/typed_layers.h"

namespace csrblocksparse::test {
namespace {

using sparse_matmul::internal::FailsWith;
using sparse_matmul::internal::IsOk;
using testing::ElementsAre;

DenseLayer SomeLayer(int rows, int cols) {
  Random random;
  return RandomLayer(BlockMask(rows, cols, {4, 4}, 0.4, random),
                     kFormats<Fixed>, random);
}

DenseLayer PartOf(const DenseLayer& whole, int top, int rows, int left,
                  int cols) {
  DenseLayer part = {{rows, cols, {}}, {}, {}};
  for (int row = top; row < top + rows; ++row) {
    part.bias.push_back(left == 0 ? whole.bias[row] : 0);
    for (int col = left; col < left + cols; ++col) {
      const size_t cell = static_cast<size_t>(row) * whole.mask.cols + col;
      part.mask.kept.push_back(whole.mask.kept[cell]);
      part.weights.push_back(whole.weights[cell]);
    }
  }
  return part;
}

TEST(SparseLinearLayerTest, DescribesItself) {
  Random random;
  const auto layer = MakeLayer<Fixed>(
      RandomLayer(BlockDiagonalMask(16, 16, 4), kFormats<Fixed>, random));
  EXPECT_EQ(layer.block_height(), 4);
  EXPECT_EQ(layer.block_width(), 4);
  EXPECT_EQ(layer.sparsity(), 0.75F);
  // 64 weights, 4 block columns, 5 row starts and 16 biases.
  EXPECT_EQ(layer.bytes(), 64U * 2 + (4 + 5 + 16) * 4);
#ifndef __EMSCRIPTEN__  // It cannot capture output.
  testing::internal::CaptureStdout();
  layer.Print();
  EXPECT_THAT(testing::internal::GetCapturedStdout(),
              testing::StartsWith("16x16 fixed16 layer, 4x4 blocks, 25.0%"));
#endif
}

TEST(SparseLinearLayerTest, TheDefaultIsEmptyAndUsable) {
  FixedLayer layer;
  EXPECT_EQ(layer.rows(), 0);
  EXPECT_TRUE(MatchesOracle(layer, {}));
  EXPECT_EQ(layer.PrepareForThreads(2), 2);
  EXPECT_THAT(layer.split_points(), ElementsAre(0, 0, 0));
}

TEST(SparseLinearLayerTest, AConstantLayerHasABiasOfOnes) {
  const auto layer = CreateConstantLayer<Fixed, Fixed>(2, 6, -1, 0.5F);
  EXPECT_TRUE(MatchesOracle(
      layer, {FullMask(2, 6), std::vector<double>(12, 0.5), {1, 1}}));
}

TEST(SparseLinearLayerTest, ARandomLayerHasTheGivenBlocksAndSparsity) {
  const auto layer = CreateRandomLayer<Fixed, Fixed>(256, 128, 0.8F, 8, 4);
  EXPECT_EQ(layer.block_height(), 8);
  EXPECT_NEAR(layer.sparsity(), 0.8, 0.04);
}

TEST(SparseLinearLayerTest, EachWorkerWritesItsOwnRowsAndNoPadding) {
  constexpr int kRows = 70;
  constexpr int kPadded = 80;
  auto layer = CreateConstantLayer<float, float>(kRows, 8, -1);
  layer.PrepareForThreads(3);
  const CacheAlignedVector<float> zeros(8);
  for (int tid = 0; tid < 3; ++tid) {
    CacheAlignedVector<float> out(kPadded);
    layer.SpMM_bias(zeros, &out, /*relu=*/false, tid);
    for (int row = 0; row < kPadded; ++row) {
      const int block_row = row / layer.block_height();
      const bool own = row < kRows && layer.split_points()[tid] <= block_row &&
                       block_row < layer.split_points()[tid + 1];
      ASSERT_EQ(out[row], own ? 1 : 0) << "tid " << tid << ", row " << row;
    }
  }
}

TEST(SparseLinearLayerTest, BalancesWeightsAndNotRows) {
  Random random;
  auto layer = MakeLayer<Fixed>(RandomLayer(
      MaskWhere(512, 256,
                [](int row, int col) { return row < 128 || col < 4; }),
      kFormats<Fixed>, random));
  layer.PrepareForThreads(2);
  EXPECT_NEAR(layer.split_points()[1] * layer.block_height(), 72, 16);
}

TEST(SparseLinearLayerTest, ABarrierMakesTheWholeOutputVisible) {
  csrblocksparse::test::RequireThreads();
  auto layer = CreateConstantLayer<float, float>(96, 8, -1);
  layer.PrepareForThreads(3);
  const CacheAlignedVector<float> zeros(8);
  CacheAlignedVector<float> first(96);
  CacheAlignedVector<float> second(96);
  LaunchOnThreadsWithBarrier(3, [&](SpinBarrier* barrier, int tid) {
    layer.SpMM_bias(zeros, &first, false, tid, barrier);
    EXPECT_EQ(std::count(first.begin(), first.end(), 1), 96);
    layer.MatVec(zeros, false, tid, 1, 0, &second, barrier);
    EXPECT_EQ(std::count(second.begin(), second.end(), 1), 96);
  });
}

TEST(SparseLinearLayerTest, SplitsEvenAndOddSizesInHalf) {
  for (const auto& [rows, cols] : {std::pair{64, 48}, {37, 27}, {2, 2}}) {
    const DenseLayer dense = SomeLayer(rows, cols);
    const FixedLayer layer = MakeLayer<Fixed>(dense);
    const int top = rows / 2;
    const int left = cols / 2;
    FixedLayer first;
    FixedLayer second;
    layer.SplitInputs(&first, &second);
    EXPECT_TRUE(MatchesOracle(first, PartOf(dense, 0, rows, 0, left)));
    EXPECT_TRUE(
        MatchesOracle(second, PartOf(dense, 0, rows, left, cols - left)));
    layer.SplitOutputs(&first, &second);
    EXPECT_TRUE(MatchesOracle(first, PartOf(dense, 0, top, 0, cols)));
    EXPECT_TRUE(MatchesOracle(second, PartOf(dense, top, rows - top, 0, cols)));
  }
}

TEST(SparseLinearLayerTest, SplitsIntoItself) {
  const DenseLayer dense = SomeLayer(32, 32);
  FixedLayer layer = MakeLayer<Fixed>(dense);
  FixedLayer other;
  layer.SplitOutputs(&layer, &other);
  layer.SplitInputs(&layer, &other);
  EXPECT_TRUE(MatchesOracle(layer, PartOf(dense, 0, 16, 0, 16)));
  EXPECT_TRUE(MatchesOracle(other, PartOf(dense, 0, 16, 16, 16)));
}

TEST(SparseLinearLayerTest, ACopyOutlivesAndIgnoresItsOriginal) {
  const DenseLayer dense = SomeLayer(40, 40);
  FixedLayer copy;
  {
    FixedLayer original = MakeLayer<Fixed>(dense);
    original.PrepareForThreads(2);
    copy = original;
    original.DoubleBlockHeight();
    original.PrepareForThreads(3);
  }
  EXPECT_EQ(copy.block_height(), 4);
  EXPECT_EQ(copy.split_points().size(), 3U);
  EXPECT_TRUE(MatchesOracle(copy, dense));
}

TEST(SparseLinearLayerTest, CopiesOfASlicedLayerRunAtTheSameTime) {
  const DenseLayer dense = SomeLayer(64, 64);
  FixedLayer layer = MakeLayer<Fixed>(dense);
  layer.PrepareForThreads(2);
  layer.SliceForThreads({0, 7, 16});
  ASSERT_TRUE(MatchesOracle(layer, dense, Concurrently()));
  const std::vector<FixedLayer> copies(2, layer);
  RunOnThreads(2, [&](int group) {
    for (int i = 0; i < 10; ++i) {
      EXPECT_TRUE(MatchesOracle(copies[group], dense, Concurrently()));
    }
  });
}

TEST(SparseLinearLayerTest, AMoveLeavesAnEmptyLayer) {
  const DenseLayer dense = SomeLayer(40, 40);
  FixedLayer source = MakeLayer<Fixed>(dense);
  const FixedLayer target = std::move(source);
  EXPECT_TRUE(MatchesOracle(target, dense));
  // NOLINTNEXTLINE(bugprone-use-after-move): the state is documented.
  EXPECT_EQ(source.rows(), 0);
}

TEST(SparseLinearLayerTest, RefusesToSliceAfterALayerThatDoesNotFit) {
  const DenseLayer dense = SomeLayer(16, 32);
  FixedLayer layer = MakeLayer<Fixed>(dense);
  auto producer = CreateConstantLayer<float, float>(32, 8, -1);
  layer.PrepareForThreads(2);
  EXPECT_THAT(layer.SliceForThreads(layer),
              FailsWith("32 inputs after one with 16 outputs"));
  EXPECT_THAT(layer.SliceForThreads(producer),
              FailsWith("prepare both layers alike"));
  EXPECT_TRUE(MatchesOracle(layer, dense));
  producer.PrepareForThreads(2);
  EXPECT_THAT(layer.SliceForThreads(producer), IsOk());
}

class SparseLinearLayerDeathTest : public testing::Test {
 protected:
  using Buffer = FatCacheAlignedVector<float>;

  SparseLinearLayer<float, float> layer_ =
      CreateConstantLayer<float, float>(16, 16, -1);
  Buffer rhs_{16, 1};
  Buffer out_{16, 1};
};

TEST_F(SparseLinearLayerDeathTest, BuffersOfTheWrongShape) {
  Buffer short_buffer(15, 1);
  EXPECT_DEATH_IF_SUPPORTED(layer_.SpMM_bias(short_buffer, &out_),
                            "rhs has too few rows");
  EXPECT_DEATH_IF_SUPPORTED(layer_.SpMM_bias(rhs_, &short_buffer),
                            "out has too few rows");
  EXPECT_DEATH_IF_SUPPORTED(layer_.SpMM_bias(Buffer(16, 2), &out_),
                            "different numbers of columns");
}

TEST_F(SparseLinearLayerDeathTest, MatVecWithoutAColumn) {
  Buffer none(16, 0);
  EXPECT_DEATH_IF_SUPPORTED(layer_.MatVec(none, false, 0, 1, 0, &out_),
                            "needs a column");
  EXPECT_DEATH_IF_SUPPORTED(layer_.MatVec(rhs_, false, 0, 1, 0, &none),
                            "needs a column");
}

TEST_F(SparseLinearLayerDeathTest, RunningInPlace) {
  EXPECT_DEATH_IF_SUPPORTED(layer_.SpMM_bias(rhs_, &rhs_),
                            "cannot run in place");
}

TEST_F(SparseLinearLayerDeathTest, ThreadsOutOfRange) {
  EXPECT_DEATH_IF_SUPPORTED(layer_.SpMM_bias(rhs_, &out_, false, 1),
                            "tid is not below");
  EXPECT_DEATH_IF_SUPPORTED(layer_.SpMM_bias(rhs_, &out_, false, -1),
                            "tid is not below");
  EXPECT_DEATH_IF_SUPPORTED(layer_.PrepareForThreads(0), "threads, not 0");
}

TEST_F(SparseLinearLayerDeathTest, BadSplitPoints) {
  layer_.PrepareForThreads(2);
  EXPECT_DEATH_IF_SUPPORTED(layer_.SliceForThreads({0, 4}),
                            "prepare both layers alike");
  EXPECT_DEATH_IF_SUPPORTED(layer_.SliceForThreads({1, 2, 4}),
                            "do not rise from 0");
  EXPECT_DEATH_IF_SUPPORTED(layer_.SliceForThreads({0, 5, 4}),
                            "do not rise from 0");
  EXPECT_DEATH_IF_SUPPORTED(layer_.SliceForThreads({0, 2, 5}),
                            "do not rise from 0");
}

TEST_F(SparseLinearLayerDeathTest, ABiasOfTheWrongSize) {
  DenseLayer dense = SomeLayer(8, 8);
  dense.bias.pop_back();
  EXPECT_DEATH_IF_SUPPORTED(MakeLayer<Fixed>(dense), "one value for each row");
}

}  // namespace
}  // namespace csrblocksparse::test
