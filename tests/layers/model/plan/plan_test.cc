// Whatever the planner fuses, shares, folds or reuses, the results stay right.

#include "layers/model/plan/plan.h"

#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "layers/model/plan/sharing.h"
#include "layers/model/run/profile.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/isas.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::test::ForEachIsa;

constexpr unsigned kSeeds = 40;
constexpr size_t kSteps = 6;

Plan PlanOf(Graph graph, int workers = 1) {
  return {std::make_shared<Graph>(std::move(graph)),
          {workers, true},
          ScalarKernels()};
}

TEST(PlanTest, RandomGraphsMatchFloat64InEveryType) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    const Graph graph = RandomGraph(seed);
    const Model floats = LoadAs(graph, ElementType::kFloat32);
    const auto inputs = RandomFloats(kSteps * floats.input_size(), seed);
    const std::vector<double> expected = RunExactly(graph, inputs);
    ForEachIsa([&] {
      for (const int threads : {1, 2, 5})
        EXPECT_GT(SnrDb(expected, RunModel(floats, inputs, threads)), 115);
    });
    for (const auto& [type, least] : {std::pair{ElementType::kFixed16, 70},
                                      {ElementType::kFloat16, 60},
                                      {ElementType::kBfloat16, 42},
                                      {ElementType::kInt8, 28}}) {
      EXPECT_GT(SnrDb(expected, RunModel(LoadAs(graph, type), inputs)), least)
          << NameOf(type);
    }
  }
}

TEST(PlanTest, IntegersAreBitIdenticalForEveryIsaAndThreadCount) {
  for (unsigned seed = kSeeds; seed < 2 * kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    const Model model =
        LoadAs(RandomGraph(seed),
               seed % 2 == 0 ? ElementType::kFixed16 : ElementType::kInt8);
    const auto inputs = RandomFloats(kSteps * model.input_size(), seed);
    const std::vector<float> expected = RunModel(model, inputs);
    ForEachIsa([&] {
      for (const int threads : {1, 2, 3, 5})
        EXPECT_EQ(RunModel(model, inputs, threads), expected);
    });
  }
}

TEST(PlanTest, StatesCanSwapAndBeOutputs) {
  GraphBuilder builder;
  builder.AddOutput("echo", builder.AddInput("in", 1));
  const int a = builder.AddState("a", {1, 2});
  const int b = builder.AddState("b", {3, 4});
  builder.SetNext(a, b);
  builder.SetNext(b, a);
  builder.AddOutput("part", builder.AddSlice("slice", a, 1, 1));
  const Model model =
      LoadAs(std::move(builder).Finish().value(), ElementType::kFloat32);
  EXPECT_THAT(RunModel(model, {7, 8, 9}, 2),
              testing::ElementsAre(7, 2, 8, 4, 9, 2));
}

TEST(PlanTest, ConstantsSlicesAndActivationsNeedNoTaskOfTheirOwn) {
  GraphBuilder builder;
  const int slice = builder.AddSlice("slice", builder.AddInput("in", 4), 1, 2);
  const int product =
      builder.AddLinear("product", MakeLinear({1, 2}, {3}), slice);
  const int constant = builder.AddConstant("constant", {4, 9});
  builder.AddOutput("a",
                    builder.AddUnary("abs", {UnaryFunction::kAbs}, product));
  builder.AddOutput("b",
                    builder.AddUnary("root", {UnaryFunction::kSqrt}, constant));
  const Graph graph = std::move(builder).Finish().value();
  EXPECT_EQ(PlanOf(graph).step.tasks[0].size(), 1);
  EXPECT_THAT(RunModel(LoadAs(graph, ElementType::kFloat32), {0, -2, -3, 0}),
              testing::ElementsAre(5, 2, 3));
}

TEST(PlanTest, AChainReusesTwoBuffers) {
  GraphBuilder builder;
  int value = builder.AddInput("in", 64);
  for (int i = 0; i < 20; ++i)
    value = builder.AddUnary("tanh", {UnaryFunction::kTanh}, value);
  builder.AddOutput("out", value);
  EXPECT_EQ(PlanOf(std::move(builder).Finish().value()).step.private_floats,
            2 * 64);
}

TEST(PlanTest, OnlyALargeModelGainsFromWorkers) {
  EXPECT_EQ(UsefulWorkers(RecurrentGraph(32)), 1);
  EXPECT_GT(UsefulWorkers(RecurrentGraph(256)), 2);
}

TEST(PlanTest, AProfileSharesTheTimeAmongTheNodesThatRun) {
  const Graph graph = RecurrentGraph(16);
  const std::vector<double> shares =
      ProfileNodes(graph, RandomFloats(7, 0), 3).value();
  ASSERT_EQ(shares.size(), graph.nodes.size());
  EXPECT_THAT(shares, testing::Each(testing::Gt(0)));
  EXPECT_NEAR(std::accumulate(shares.begin(), shares.end(), 0.0), 1, 1e-9);
  EXPECT_FALSE(ProfileNodes(graph, RandomFloats(8, 0), 3).ok());
}

}  // namespace
}  // namespace sparse_matmul::internal
