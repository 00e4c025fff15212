// Programs written for csrblocksparse expect an unsliced float layer to give
// the same bits on any number of threads.

#include <vector>

#include "gtest/gtest.h"
#include "sparse_matmul/layers/sparse_linear_layer.h"
#include "tests/support/generators.h"
#include "tests/support/typed_layers.h"

namespace csrblocksparse::test {
namespace {

std::vector<float> Outputs(SparseLinearLayer<float, float> layer, int workers) {
  CacheAlignedVector<float> rhs(layer.cols());
  CacheAlignedVector<float> out(layer.rows());
  rhs.FillRandom();
  layer.PrepareForThreads(workers);
  for (int tid = 0; tid < workers; ++tid)
    layer.SpMM_bias(rhs, &out, false, tid);
  return {out.begin(), out.end()};
}

TEST(ThreadCountTest, DoesNotChangeUnslicedFloatResults) {
  std::vector<int> failing_seeds;
  for (int seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const int rows = random.Between(1, 150);
    const int cols = random.Between(1, 150);
    const auto layer = MakeLayer<float>(
        RandomLayer(AnyMask(rows, cols, random), kFormats<float>, random));
    if (Outputs(layer, 1) != Outputs(layer, random.Between(2, 4))) {
      failing_seeds.push_back(seed);
    }
  }
  EXPECT_EQ(failing_seeds, std::vector<int>())
      << failing_seeds.size() << " of 100";
}

}  // namespace
}  // namespace csrblocksparse::test
