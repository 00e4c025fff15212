// Rings of sliced layers, each feeding the next, that run with no barrier.
//
// SPARSE_MATMUL_SOAK_STEPS sets the length of SlicedChainTest.Soak.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <vector>

#include "absl/strings/numbers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sparse_matmul/layers/sparse_linear_layer.h"
#include "tests/support/generators.h"
#include "tests/support/isas.h"
#include "tests/support/status_matchers.h"
#include "tests/support/threads.h"
#include "tests/support/typed_layers.h"

namespace csrblocksparse::test {
namespace {

using sparse_matmul::internal::IsOk;

struct Stage {
  int rows;
  Block block;
};

struct Chain {
  std::vector<Stage> stages;
  int workers = 2;
  int steps = 300;
  int columns = 1;
};

// Every number is a small integer, so float sums are exact in any order too.
template <typename T>
class Ring {
 public:
  Ring(const Chain& chain, int workers) : chain_(chain), workers_(workers) {
    Random random;
    int cols = chain.stages.back().rows;
    for (const auto& [rows, block] : chain.stages) {
      DenseLayer dense =
          RandomLayer(BlockMask(rows, cols, block, 0.3, random), {}, random);
      for (double& weight : dense.weights) weight = std::ceil(2 * weight);
      for (double& bias : dense.bias) bias = std::round(9 * bias);
      layers_.push_back(MakeLayer<T>(dense));
      layers_.back().PrepareForThreads(workers);
      outputs_.emplace_back(rows, chain.columns);
      cols = rows;
    }
    for (size_t i = 0; i < layers_.size(); ++i) {
      EXPECT_THAT(layers_[i].SliceForThreads(layers_[Before(i)]), IsOk());
    }
  }

  // Returns the last layer's final outputs.
  std::vector<float> Run() {
    RunOnThreads(workers_, [&](int tid) {
      Random random(tid);
      for (int step = 0; step < chain_.steps; ++step) {
        for (size_t i = 0; i < layers_.size(); ++i) {
          if (workers_ > 1) RandomDelay(random);
          layers_[i].SpMM_bias(outputs_[Before(i)], &outputs_[i], false, tid);
          Scramble(i, tid, step);
        }
      }
    });
    const FatCacheAlignedVector<float> last(outputs_.back());
    return {last.begin(), last.end()};
  }

 private:
  size_t Before(size_t i) const {
    return (i + layers_.size() - 1) % layers_.size();
  }

  // An activation on the worker's own rows. It keeps them small, and is chaotic
  // so that one wrong value changes all that follow.
  void Scramble(size_t i, int tid, int step) {
    const SparseLinearLayer<T, T>& layer = layers_[i];
    const int begin = layer.split_points()[tid] * layer.block_height();
    const int end = std::min(
        layer.split_points()[tid + 1] * layer.block_height(), layer.rows());
    for (int column = 0; column < chain_.columns; ++column) {
      const MutableVectorView<T> values = outputs_[i].slice(column);
      for (int row = begin; row < end; ++row) {
        const auto value = static_cast<int>(static_cast<float>(values[row]));
        values[row] = T{static_cast<float>((value + step + column) % 13)};
      }
    }
  }

  const Chain chain_;
  const int workers_;
  std::vector<SparseLinearLayer<T, T>> layers_;
  std::vector<FatCacheAlignedVector<T>> outputs_;
};

template <typename T = fixed16<12>>
void ExpectTheResultOfOneThread(const Chain& chain) {
  const std::vector<float> expected = Ring<T>(chain, 1).Run();
  ASSERT_THAT(expected, testing::Contains(testing::Ne(expected[0])));
  EXPECT_EQ(Ring<T>(chain, chain.workers).Run(), expected)
      << chain.workers << " workers";
}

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

TEST(SlicedChainTest, Soak) {
  int steps = 2000;
  if (const char* text = std::getenv("SPARSE_MATMUL_SOAK_STEPS")) {
    ASSERT_TRUE(absl::SimpleAtoi(text, &steps)) << text;
  }
  ExpectTheResultOfOneThread({ThreeStages(), 2, steps});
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
