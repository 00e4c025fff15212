// Sample, Select, truncation and a matrix's diagonal, against the oracle.

#include <cmath>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/isas.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::test::ForEachIsa;
using ::testing::ElementsAre;

Graph Finish(GraphBuilder builder, int output) {
  builder.AddOutput("out", output);
  return std::move(builder).Finish().value();
}

Graph Sampler(int runs, int length) {
  GraphBuilder builder;
  const int logits = builder.AddInput("logits", runs * length);
  const int index =
      builder.AddSample("sample", logits, builder.AddInput("uniforms", runs));
  return Finish(builder, index);
}

Linear RandomLinear(int rows, int cols, unsigned seed, int positions = 1) {
  return MakeLinear(RandomFloats(rows * cols, seed),
                    RandomFloats(rows, seed + 1), positions);
}

// Steps of `values` numbers times `gain`, then `count` of `draw(uniform)`.
template <typename Draw>
std::vector<float> Steps(int steps, int values, float gain, int count,
                         Draw draw) {
  std::vector<float> all = RandomFloats(steps * (values + count), values);
  for (size_t i = 0; i < all.size(); ++i) {
    const bool is_value = static_cast<int>(i % (values + count)) < values;
    all[i] = is_value ? gain * all[i] : draw((all[i] + 1) / 2);
  }
  return all;
}

// Requires float32 and fixed16 to be near the oracle, and fixed16 to be the
// same on every ISA and thread count.
void CheckEverywhere(const Graph& graph, const std::vector<float>& inputs) {
  const std::vector<double> exact = RunExactly(graph, inputs);
  const Model floats = LoadAs(graph, ElementType::kFloat32);
  const Model fixed = LoadAs(graph, ElementType::kFixed16);
  const std::vector<float> first = RunModel(fixed, inputs);
  EXPECT_GT(SnrDb(exact, first), 60);
  ForEachIsa([&] {
    for (const int threads : {1, 2, 3}) {
      EXPECT_GT(SnrDb(exact, RunModel(floats, inputs, threads)), 110);
      EXPECT_EQ(RunModel(fixed, inputs, threads), first);
    }
  });
}

TEST(SampleTest, DrawsWhatTheOracleDrawsForRunsOfAnyLength) {
  for (const auto& [runs, length] :
       {std::pair(1, 1), {4, 8}, {3, 5}, {9, 17}, {1, 256}}) {
    const Graph graph = Sampler(runs, length);
    const std::vector<float> inputs =
        Steps(30, runs * length, 4, runs, [](float u) { return u; });
    const std::vector<double> exact = RunExactly(graph, inputs);
    const Model model = LoadAs(graph, ElementType::kFloat32);
    ForEachIsa([&] {
      EXPECT_THAT(RunModel(model, inputs), testing::ElementsAreArray(exact));
    });
  }
}

TEST(SampleTest, TakesExtremeLogitsAndUniforms) {
  constexpr float kLast = 1 - 0x1p-24F;
  const Model model = LoadAs(Sampler(1, 3), ElementType::kFloat32);
  ForEachIsa([&] {
    EXPECT_THAT(RunModel(model, {0, 0, 0, 0,                 //
                                 0, 0, 0, kLast,             //
                                 -1e30, 1e30, -1e30, kLast,  //
                                 -900, -900, -700, 0.001}),
                ElementsAre(0, 2, 1, 2));
  });
}

TEST(SelectTest, PicksRowsOfAProductWhetherOrNotTheRestAreNeeded) {
  constexpr int kRuns = 3;
  constexpr int kLength = 7;
  for (const int cols : {2, 37}) {
    for (const bool needed : {false, true}) {
      GraphBuilder builder;
      const int rows =
          builder.AddLinear("rows", RandomLinear(kRuns * kLength, cols, 1),
                            builder.AddInput("x", cols));
      if (needed) builder.AddOutput("rows", rows);
      const int picked =
          builder.AddSelect("pick", rows, builder.AddInput("indices", kRuns));
      CheckEverywhere(
          Finish(builder, picked),
          Steps(20, cols, 1, kRuns, [](float u) { return u * kLength; }));
    }
  }
}

TEST(SelectTest, PicksAcrossThePositionsAndDiagonalOfAProduct) {
  GraphBuilder builder;
  Linear linear = RandomLinear(12, 6, 1, /*positions=*/2);
  linear.matrix.diagonal = RandomFloats(12, 3);
  const int rows = builder.AddLinear("rows", linear, builder.AddInput("x", 12));
  const int picked =
      builder.AddSelect("pick", rows, builder.AddInput("indices", 3));
  CheckEverywhere(Finish(builder, picked),
                  Steps(20, 12, 1, 3, [](float u) { return 8 * u; }));
}

TEST(SelectTest, AnIndexOutsideItsRunIsReported) {
  for (const bool of_product : {false, true}) {
    GraphBuilder builder;
    int values = builder.AddInput("x", 2);
    if (of_product)
      values = builder.AddLinear("rows", RandomLinear(2, 2, 1), values);
    const int picked =
        builder.AddSelect("pick", values, builder.AddInput("index", 1));
    Stream stream = LoadAs(Finish(builder, picked), ElementType::kFixed16)
                        .NewStream()
                        .value();
    for (const float index : {-1.0F, 2.0F, 1e30F, -INFINITY, NAN}) {
      float out[1];
      EXPECT_EQ(stream.Step({1, 2, index}, absl::MakeSpan(out)),
                StepResult::kNotFinite)
          << index;
    }
  }
}

TEST(TruncateTest, RoundsTowardsZeroAtAnyMagnitude) {
  GraphBuilder builder;
  const int whole = builder.AddUnary("whole", {UnaryFunction::kTruncate},
                                     builder.AddInput("x", 3));
  const Model model = LoadAs(Finish(builder, whole), ElementType::kFloat32);
  ForEachIsa([&] {
    EXPECT_THAT(RunModel(model, {0.99F, -1.5F, 2, 8388607.5F, -3e9F, 1e30F}),
                ElementsAre(0, -1, 2, 8388607, -3e9F, 1e30F));
  });
}

TEST(DiagonalTest, JoinsAProductBeforeWhateverFollowsIt) {
  for (const int cols : {1, 3, 17, 64}) {
    for (const int positions : {1, 3}) {
      GraphBuilder builder;
      Linear linear = RandomLinear(3 * cols, cols, 1, positions);
      linear.matrix.diagonal = RandomFloats(3 * cols, 3);
      linear.bias[0] = 2;  // So that something always passes the ReLU.
      const int product = builder.AddLinear(
          "product", linear, builder.AddInput("x", positions * cols));
      const int relu =
          builder.AddUnary("relu", {UnaryFunction::kRelu}, product);
      CheckEverywhere(Finish(builder, relu),
                      RandomFloats(4 * positions * cols, 4));
    }
  }
}

TEST(DiagonalTest, FeedsEachGateOfACell) {
  constexpr int kUnits = 40;
  for (const int gates : {3, 4}) {
    // Some rows have no blocks at all.
    std::vector<float> weights = RandomFloats(gates * kUnits * kUnits, 1);
    for (size_t i = 0; i < weights.size(); ++i)
      weights[i] *= i / kUnits / 4 % 3 == 0 ? 0 : 0.2F;
    Linear linear = MakeLinear(weights, RandomFloats(gates * kUnits, 2));
    linear.matrix.diagonal = RandomFloats(gates * kUnits, 3);

    GraphBuilder builder;
    const int x = builder.AddInput("x", gates * kUnits);
    const int next = AddCell(builder, x, linear);
    CheckEverywhere(Finish(builder, next), RandomFloats(9 * gates * kUnits, 6));
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
