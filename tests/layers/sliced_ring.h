// Rings of sliced layers, each feeding the next, that run with no barrier.

#ifndef TESTS_LAYERS_SLICED_RING_H_
#define TESTS_LAYERS_SLICED_RING_H_

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sparse_matmul/layers/sparse_linear_layer.h"
#include "tests/support/generators.h"
#include "tests/support/status_matchers.h"
#include "tests/support/threads.h"
#include "tests/support/typed_layers.h"

namespace csrblocksparse::test {

struct Stage {
  int rows;
  Block block;
};

struct Chain {
  std::vector<Stage> stages;
  int workers = 2;
  int steps = 300;
  int columns = 1;
  bool delays = true;  // Before each layer, on several workers.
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
      EXPECT_THAT(layers_[i].SliceForThreads(layers_[Before(i)]),
                  sparse_matmul::internal::IsOk());
    }
  }

  // Returns the last layer's final outputs.
  std::vector<float> Run() {
    RunOnThreads(workers_, [&](int tid) {
      Random random(tid);
      for (int step = 0; step < chain_.steps; ++step) {
        for (size_t i = 0; i < layers_.size(); ++i) {
          if (chain_.delays && workers_ > 1) RandomDelay(random);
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

}  // namespace csrblocksparse::test

#endif  // TESTS_LAYERS_SLICED_RING_H_
