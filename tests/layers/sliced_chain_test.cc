#include <algorithm>
#include <vector>

#include "gtest/gtest.h"
#include "sparse_matmul/layers/sparse_linear_layer.h"
#include "tests/layers/sliced_ring.h"
#include "tests/support/isas.h"
#include "tests/support/threads.h"

namespace csrblocksparse::test {
namespace {

std::vector<Stage> TwoStages() { return {{96, {16, 1}}, {70, {4, 4}}}; }

std::vector<Stage> ThreeStages() {
  return {{72, {8, 4}}, {45, {1, 4}}, {96, {16, 1}}};
}

TEST(SlicedChainTest, TwoLayers) {
  for (const int workers : {2, 3, 4}) {
    ForEachIsa([&] { ExpectTheResultOfOneThread({TwoStages(), workers}); });
  }
}

TEST(SlicedChainTest, ThreeLayers) {
  for (const int workers : {2, 3, 4}) {
    ExpectTheResultOfOneThread({ThreeStages(), workers});
  }
}

TEST(SlicedChainTest, FloatLayers) {
  ExpectTheResultOfOneThread<float>({ThreeStages(), 3});
}

TEST(SlicedChainTest, HalfFloatInputsAreWidenedOnlyOnceProduced) {
  ExpectTheResultOfOneThread<fp16>({TwoStages(), 3});
}

TEST(SlicedChainTest, MoreColumnsThanOneBatch) {
  ExpectTheResultOfOneThread({TwoStages(), 2, /*steps=*/100, /*columns=*/11});
}

TEST(SlicedChainTest, WorkersWithNoRowsKeepInStep) {
  ExpectTheResultOfOneThread({{{40, {4, 4}}, {6, {4, 4}}, {33, {16, 1}}}, 5});
}

TEST(SlicedChainTest, FourWorkersOnOneCpuFinish) {
  const ScopedOneCpu one_cpu;
  ExpectTheResultOfOneThread({TwoStages(), 4, /*steps=*/1000});
}

TEST(SlicedChainTest, AnEarlyWorkerSleepsAndWritesNothingUntilItsPeerArrives) {
  auto layer = CreateConstantLayer<float, float>(64, 64, -1);
  layer.PrepareForThreads(2);
  layer.SliceForThreads(layer.split_points());
  const CacheAlignedVector<float> zeros(64);
  CacheAlignedVector<float> out(64);
  {
    const BackgroundCall early([&] { layer.SpMM_bias(zeros, &out, false, 0); });
    EXPECT_TRUE(early.Sleeps());
    EXPECT_EQ(std::count(out.begin(), out.end(), 0), 64);
    layer.SpMM_bias(zeros, &out, false, 1);
  }
  EXPECT_EQ(std::count(out.begin(), out.end(), 1), 64);
}

}  // namespace
}  // namespace csrblocksparse::test
