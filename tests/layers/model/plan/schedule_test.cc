// What is fused, what is batched over time, and who waits for whom.

#include "layers/model/plan/schedule.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "layers/model/passes/passes.h"
#include "layers/model/plan/handoffs.h"
#include "layers/model/plan/phases.h"
#include "layers/model/plan/plan.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/isas.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::test::ForEachIsa;
using testing::ElementsAre;

constexpr int kBlock = 64;
constexpr int kUnits = 3 * kBlock;

// Three gates, each of which mixes only the inputs of its own block.
Linear BlockDiagonal(unsigned seed) {
  std::vector<float> weights = RandomFloats(size_t{3} * kUnits * kUnits, seed);
  for (size_t i = 0; i < weights.size(); ++i) {
    const bool kept = i / kUnits % kUnits / kBlock == i % kUnits / kBlock;
    weights[i] *= kept ? 0.2F : 0;
  }
  return MakeLinear(weights, RandomFloats(size_t{3} * kUnits, seed + 1));
}

// Two GRUs, of which the first also adds an input straight to its gates.
Graph BlockDiagonalStack() {
  GraphBuilder builder;
  int value = builder.AddInput("in", kUnits);
  for (const unsigned layer : {0, 1}) {
    const std::string name = std::to_string(layer);
    const int state = builder.AddState(name, RandomFloats(kUnits, layer));
    int x = builder.AddLinear("x" + name, BlockDiagonal(4 * layer), value);
    if (layer == 0) {
      x = builder.AddBinary("add", BinaryFunction::kAdd,
                            builder.AddInput("gates", 3 * kUnits), x);
    }
    const int h =
        builder.AddLinear("h" + name, BlockDiagonal(4 * layer + 2), state);
    value = builder.AddGruCell("gru" + name, x, h, state);
    builder.SetNext(state, value);
  }
  builder.AddOutput("out", value);
  return std::move(builder).Finish().value();
}

std::vector<float> StepByStep(const Model& model,
                              const std::vector<float>& inputs, int threads) {
  Stream stream = model.NewStream({threads, true}).value();
  const size_t in = model.input_size();
  const size_t out = model.output_size();
  std::vector<float> outputs(inputs.size() / in * out);
  for (size_t i = 0; i * in < inputs.size(); ++i)
    EXPECT_EQ(stream.Step({&inputs[i * in], in}, {&outputs[i * out], out}),
              StepResult::kOk);
  return outputs;
}

TEST(ScheduleTest, RunningOverTimeGivesTheBitsOfSingleSteps) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    const Model model =
        LoadAs(RandomGraph(seed),
               seed % 2 == 0 ? ElementType::kFloat32 : ElementType::kFixed16);
    const auto inputs =
        RandomFloats(size_t{9 + seed % 11} * model.input_size(), seed);
    for (const int threads : {1, 3})
      EXPECT_EQ(RunModel(model, inputs, threads),
                StepByStep(model, inputs, threads));
  }
}

TEST(ScheduleTest, OnlyRecurrentProductsAndCellsGoAStepAtATime) {
  const Graph graph = BlockDiagonalStack();
  const StagedGraph staged = StageGraph(graph, {/*fuse_cells_for=*/nullptr});
  std::string order;
  for (const Phase& phase : PhasesOverTime(staged)) {
    for (const int s : phase.stages)
      order += graph.nodes[staged.stages[s].node].name +
               (phase.recurrent ? "* " : " ");
  }
  EXPECT_EQ(order, "x0 h0* gru0* x1 h1* gru1* ");
}

TEST(ScheduleTest, BlockDiagonalCellsWaitOnlyForThePeakOfAnotherLayer) {
  for (const ElementType type :
       {ElementType::kFloat32, ElementType::kFixed16}) {
    const Plan plan(
        std::make_shared<Graph>(Encoded(BlockDiagonalStack(), type)), {3, true},
        ScalarKernels());
    for (const std::vector<Schedule::Entry>& tasks : plan.step.tasks) {
      std::string names;
      for (const Schedule::Entry& entry : tasks)
        names += entry.node == kNone ? "lock "
                                     : plan.graph->nodes[entry.node].name + " ";
      EXPECT_EQ(names, type == ElementType::kFloat32
                           ? "x0 gru0 x1 gru1 "
                           : "x0 gru0 lock lock x1 gru1 ");
    }
  }
}

TEST(ScheduleTest, BlockDiagonalCellsAreRightHoweverTheyAreCut) {
  const Graph graph = BlockDiagonalStack();
  const auto inputs = RandomFloats(size_t{11} * 4 * kUnits, 0);
  const std::vector<double> expected = RunExactly(graph, inputs);
  const Model floats = LoadAs(graph, ElementType::kFloat32);
  const Model fixed = LoadAs(graph, ElementType::kFixed16);
  const std::vector<float> bits = RunModel(fixed, inputs);
  EXPECT_GT(SnrDb(expected, bits), 70);
  ForEachIsa([&] {
    for (const int threads : {1, 2, 3, 5}) {
      EXPECT_GT(SnrDb(expected, StepByStep(floats, inputs, threads)), 115);
      EXPECT_EQ(StepByStep(fixed, inputs, threads), bits);
      EXPECT_EQ(RunModel(fixed, inputs, threads), bits);
    }
  });
}

TEST(ScheduleTest, ASliceOfAWorkersOwnRowsNeedsNoWait) {
  GraphBuilder builder;
  const int product = builder.AddLinear("product", BlockDiagonal(0),
                                        builder.AddInput("in", kUnits));
  const int slice = builder.AddSlice("slice", product, 1, kBlock);
  builder.AddOutput("out",
                    builder.AddReduce("mean", Reduction::kMean, slice, 1));
  const Plan plan(std::make_shared<Graph>(std::move(builder).Finish().value()),
                  {2, true}, ScalarKernels());
  EXPECT_EQ(plan.step.tasks[0].size(), 2);
}

TEST(ScheduleTest, NothingIsBatchedOverTimeIfThatTakesTooMuchMemory) {
  // Over time, every term would be made before the loop that sums them.
  const auto plan_with = [](int terms) {
    GraphBuilder builder;
    const int in = builder.AddInput("in", kUnits);
    const int state = builder.AddState("state", std::vector<float>(kUnits));
    int sum = state;
    for (int i = 0; i < terms; ++i)
      sum = builder.AddBinary(
          "sum", BinaryFunction::kAdd, sum,
          builder.AddUnary("term", {UnaryFunction::kAbs}, in));
    builder.SetNext(state, sum);
    builder.AddOutput("out",
                      builder.AddLinear("product", BlockDiagonal(0), in));
    return Plan(std::make_shared<Graph>(std::move(builder).Finish().value()),
                {}, ScalarKernels());
  };
  EXPECT_TRUE(plan_with(10).over_time.has_value());
  EXPECT_FALSE(plan_with(1000).over_time.has_value());
}

TEST(ScheduleTest, AWorkerWaitsOnceAndOnlyForThoseWhoseRowsItReads) {
  const Sharing sharing{{0, 10, 20, 20, 30}, {}};
  const Placed buffer = {{Space::kShared, 64}, 30};
  Handoffs handoffs;
  handoffs.Write(buffer, sharing);
  EXPECT_THAT(handoffs.Find(1, {buffer.Part({10, 20})}).peers, ElementsAre());
  EXPECT_THAT(handoffs.Find(1, {buffer.Part({9, 20})}).peers, ElementsAre(0));
  EXPECT_THAT(handoffs.Find(1, {buffer}).peers, ElementsAre(0, 3));
  EXPECT_TRUE(handoffs.Find(1, {buffer}).unpublished);

  handoffs.Publish();
  handoffs.Wait(1, {0});
  EXPECT_THAT(handoffs.Find(1, {buffer}).peers, ElementsAre(3));
  EXPECT_FALSE(handoffs.Find(1, {buffer}).unpublished);
}

TEST(ScheduleTest, AWorkerSkipsWhatOnlyTheOutputNeeds) {
  GraphBuilder builder;
  const int product = builder.AddLinear("product", BlockDiagonal(0),
                                        builder.AddInput("in", kUnits));
  builder.AddOutput("out",
                    builder.AddReduce("mean", Reduction::kMean, product, 1));
  const Plan plan(std::make_shared<Graph>(std::move(builder).Finish().value()),
                  {2, true}, ScalarKernels());
  const auto runs_mean = [&](int worker) {
    const std::vector<Schedule::Entry>& tasks = plan.step.tasks[worker];
    return std::any_of(tasks.begin(), tasks.end(),
                       [](const auto& entry) { return entry.node == 1; });
  };
  EXPECT_TRUE(runs_mean(0));
  EXPECT_FALSE(runs_mean(1));
}

}  // namespace
}  // namespace sparse_matmul::internal
