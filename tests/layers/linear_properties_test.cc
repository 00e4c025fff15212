// Layers of random shape, mask, threads and slicing, called in random ways,
// against the oracle. It gives fixed point no tolerance, so passing also shows
// that those results are bit-identical for every ISA, thread count and slicing.

#include <vector>

#include "gtest/gtest.h"
#include "sparse_matmul/layers/sparse_linear_layer.h"
#include "tests/support/generators.h"
#include "tests/support/isas.h"
#include "tests/support/typed_layers.h"

namespace csrblocksparse::test {
namespace {

int RandomSize(Random& random) {
  constexpr int kWholeTiles[] = {4, 16, 32, 64, 128, 192};
  if (random.Chance(0.3)) return random.OneOf(kWholeTiles);
  return random.Between(1, random.Chance(0.3) ? 20 : 150);
}

Call RandomCall(bool sliced, Random& random) {
  Call call;
  if (random.Chance(0.3)) {
    call.replicas = random.Between(1, 3);
  } else {
    call.columns = random.Between(1, 12);
  }
  call.relu = random.Chance(0.3);
  call.input_gap = random.Chance(0.5) ? random.Between(1, 9) : 0;
  call.output_gap = random.Chance(0.5) ? random.Between(1, 9) : 0;
  call.placement = random.OneOf(kPlacements);
  call.concurrent = sliced;
  return call;
}

// Everything that one seed decides, but for the types.
struct Trial {
  Trial(int seed, const LayerFormats& formats, int output_types) {
    Random random(seed);
    const int rows = RandomSize(random);
    const int cols = RandomSize(random);
    dense = RandomLayer(AnyMask(rows, cols, random), formats, random);
    workers = random.Chance(0.4) ? 1 : random.Between(2, 5);
    if (workers > 1 && random.Chance(0.6)) {
      const int height = random.OneOf(kBlocks).height;
      split_points =
          RandomSplitPoints(workers, (cols + height - 1) / height, random);
    }
    for (int i = 0; i < output_types; ++i) {
      calls.push_back(RandomCall(!split_points.empty(), random));
    }
  }

  DenseLayer dense;
  int workers = 1;
  std::vector<int> split_points;  // Empty if the layer is not sliced.
  std::vector<Call> calls;        // One for each output type.
};

template <typename Weight, typename Rhs, typename... Outs>
testing::AssertionResult Passes(const Trial& trial) {
  auto layer = MakeLayer<Weight, Rhs>(trial.dense);
  layer.PrepareForThreads(trial.workers);
  if (!trial.split_points.empty()) layer.SliceForThreads(trial.split_points);
  int index = 0;
  for (const auto matches : {&MatchesOracleAs<Outs, Weight, Rhs>...}) {
    testing::AssertionResult result =
        matches(layer, trial.dense, trial.calls[index]);
    if (!result) return result << ", for output type " << index;
    ++index;
  }
  return testing::AssertionSuccess();
}

struct Seeds {
  int first;
  int count;
};

template <typename Weight, typename Rhs, typename... Outs>
void CheckSeeds(Seeds seeds) {
  for (int seed = seeds.first; seed < seeds.first + seeds.count; ++seed) {
    const Trial trial(seed, kFormats<Weight, Rhs>, sizeof...(Outs));
    ForEachIsa([&] {
      EXPECT_TRUE((Passes<Weight, Rhs, Outs...>(trial))) << "seed " << seed;
    });
    if (testing::Test::HasFailure()) return;
  }
}

template <typename Weight>
void CheckFloatWeights(int first_seed) {
  CheckSeeds<Weight, float, float, float, bfloat16, fixed32<8>>(
      {first_seed, 120});
  CheckSeeds<Weight, bfloat16, float, bfloat16, fixed16<1>>(
      {first_seed + 200, 30});
  CheckSeeds<Weight, fp16, float, fp16>({first_seed + 300, 30});
}

TEST(LinearPropertiesTest, FloatWeights) { CheckFloatWeights<float>(1000); }

TEST(LinearPropertiesTest, Bfloat16Weights) {
  CheckFloatWeights<bfloat16>(2000);
}

TEST(LinearPropertiesTest, Fp16Weights) { CheckFloatWeights<fp16>(3000); }

TEST(LinearPropertiesTest, FixedWithRoomForItsSums) {
  CheckSeeds<fixed16<4>, fixed16<3>, fixed32<8>, fixed32<12>, fixed16<1>,
             fixed16<8>, float>({4000, 120});
}

// Every raw value occurs, and the shifts reach 30 bits.
TEST(LinearPropertiesTest, FixedWhoseSumsWrap) {
  CheckSeeds<fixed16<0>, fixed16<0>, fixed32<1>, fixed32<31>, fixed16<0>,
             fixed16<15>, float>({5000, 120});
}

// With shifts of zero and one bit, half of the rounded sums are ties.
TEST(LinearPropertiesTest, FixedWithFewFractionBits) {
  CheckSeeds<fixed16<8>, fixed16<9>, fixed16<2>, fixed16<3>, fixed32<19>>(
      {6000, 60});
}

// Chance would leave out some pairs of a pattern and a batch size.
template <typename Weight, typename Rhs>
void CheckEachPatternWithEachColumnCount() {
  Random random;
  std::vector<Mask> masks = {FullMask(127, 35), BlockDiagonalMask(96, 64, 32),
                             FullMask(1, 70)};
  for (const Block block : kBlocks) {
    masks.push_back(BlockMask(80, 90, block, 0.1, random));
  }
  for (size_t i = 0; i < masks.size(); ++i) {
    const DenseLayer dense =
        RandomLayer(masks[i], kFormats<Weight, Rhs>, random);
    ForEachIsa([&] {
      const auto layer = MakeLayer<Weight, Rhs>(dense);
      for (Call call; call.columns <= 12; ++call.columns) {
        ASSERT_TRUE(MatchesOracle(layer, dense, call))
            << "mask " << i << ", " << call.columns << " columns";
      }
    });
  }
}

TEST(LinearPropertiesTest, EachPatternWithOneToTwelveColumns) {
  CheckEachPatternWithEachColumnCount<float, float>();
  CheckEachPatternWithEachColumnCount<bfloat16, float>();
  CheckEachPatternWithEachColumnCount<fp16, float>();
  CheckEachPatternWithEachColumnCount<fixed16<0>, fixed16<0>>();
}

}  // namespace
}  // namespace csrblocksparse::test
