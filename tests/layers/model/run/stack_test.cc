// A narrow causal graph behaves as its file declares, with time in the lanes.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "layers/model/plan/plan.h"
#include "sparse_matmul/threading/worker_pool.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/isas.h"

namespace sparse_matmul::internal {
namespace {

using ::csrblocksparse::test::ForEachIsa;

constexpr size_t kSteps = 700;  // Each ring goes round.

class StackMaker {
 public:
  explicit StackMaker(unsigned seed) : random_(seed) {}

  // Residual layers as in a WaveNet, with other things thrown in.
  Graph Make() && {
    const int input = builder_.AddInput("x", 1 + Below(3));
    constexpr int kWidths[] = {1, 2, 3, 4, 5, 8, 13, 16, 34};
    const int width = kWidths[Below(std::size(kWidths))];
    int x = Dense(input, width);
    int skips = kNone;
    for (int layer = 2 + Below(2); layer > 0; --layer) {
      int z = Add(Convolve(x, width), Dense(input, width));
      if (Below(4) == 0) z = Add(z, Convolve(x, width));
      const int a = Activate(z);
      if (Below(3) == 0) Dense(a, 1 + Below(4));  // Nothing reads it.
      skips = skips == kNone ? a : Add(skips, a);
      x = Add(x, Dense(a, width));
      if (Below(3) == 0) Dense(Dense(x, 3), 2);
      if (Below(6) == 0) x = Add(x, Convolve(Oldest(x), width));
    }
    builder_.AddOutput("y", Convolve(skips, 1 + Below(2)));
    builder_.AddOutput("z", Dense(x, 1));
    const int first = builder_.AddSlice("first", input, 0, 1);
    if (Below(3) == 0) builder_.AddOutput("late", Window(first, 2, 9));
    if (Below(3) == 0) builder_.AddOutput("same", first);
    return std::move(builder_).Release();
  }

 private:
  int Below(size_t count) { return static_cast<int>(random_() % count); }
  std::vector<float> Floats(size_t count) {
    return RandomFloats(count, random_());
  }

  int Add(int a, int b) {
    return builder_.AddBinary("sum", BinaryFunction::kAdd, a, b);
  }

  int Dense(int x, int rows) {
    const size_t cols = builder_.size(x);
    std::vector<float> weights = Floats(rows * cols);
    const bool sparse = Below(5) == 0;
    for (float& weight : weights)
      weight *=
          sparse && Below(4) > 0 ? 0 : 1 / std::sqrt(static_cast<float>(cols));
    return builder_.AddLinear("dense", MakeLinear(weights, Floats(rows)), x);
  }

  int Window(int x, int taps, int dilation) {
    return AddHistory(builder_, std::to_string(states_++), x,
                      (taps - 1) * dilation, Below(2) == 0)
        .Window(builder_, "taps", taps, dilation);
  }

  // What `x` was three steps ago.
  int Oldest(int x) {
    return builder_.AddSlice("oldest", Window(x, 2, 3), 0, builder_.size(x));
  }

  int Convolve(int x, int rows) {
    constexpr int kDilations[] = {1, 1, 2, 7, 16, 63, 130};
    const int taps = 2 + Below(2);
    int window = Window(x, taps, kDilations[Below(std::size(kDilations))]);
    if (Below(5) == 0) {
      window = builder_.AddDepthwise(
          "filter", {Floats(builder_.size(window)), Floats(builder_.size(x))},
          window);
    }
    return Dense(window, rows);
  }

  int Activate(int z) {
    constexpr UnaryFunction kFunctions[] = {
        UnaryFunction::kTanh, UnaryFunction::kTanh, UnaryFunction::kRelu,
        UnaryFunction::kLeakyRelu, UnaryFunction::kSigmoid};
    const int a = builder_.AddUnary(
        "activation", {kFunctions[Below(std::size(kFunctions))], 0.1F}, z);
    const int kind = Below(8);
    if (kind > 2) return a;
    const int other = kind == 0 ? z : builder_.AddConstant("", Floats(1));
    return builder_.AddBinary(
        "gate", kind == 2 ? BinaryFunction::kAdd : BinaryFunction::kMultiply, a,
        other);
  }

  std::minstd_rand random_;
  GraphBuilder builder_;
  int states_ = 0;
};

bool IsStack(const Graph& graph) {
  return Plan(Borrow(graph), {}, ScalarKernels()).model.stack.has_value();
}

// A stream of some inputs, which is fed a piece at a time.
struct Feed {
  explicit Feed(Model source)
      : model(std::move(source)),
        inputs(RandomFloats(kSteps * model.input_size(), 1)),
        outputs(kSteps * model.output_size()) {}

  StepResult Run(Stream& stream, size_t first, size_t count) {
    const size_t in = model.input_size();
    const size_t out = model.output_size();
    return stream.Run({&inputs[first * in], count * in},
                      {&outputs[first * out], count * out});
  }

  Model model;
  std::vector<float> inputs;
  std::vector<float> outputs;
};

TEST(StackTest, RandomOnesMatchFloat64AndGiveTheSameBitsInAnyBlocks) {
  for (unsigned seed = 1; seed <= 40; ++seed) {
    SCOPED_TRACE(seed);
    const Graph graph = StackMaker(seed).Make();
    ASSERT_TRUE(IsStack(graph));
    Feed feed(LoadAs(graph, ElementType::kFloat32));
    const std::vector<double> exact = RunExactly(graph, feed.inputs);
    ForEachIsa([&] {
      const std::vector<float> whole = RunModel(feed.model, feed.inputs);
      EXPECT_GT(SnrDb(exact, whole), 115);
      Stream stream = feed.model.NewStream().value();
      std::minstd_rand random(seed);
      for (size_t step = 0; step < kSteps;) {
        const size_t most = random() % 2 == 0 ? 3 : 70;
        const size_t count = std::min(1 + random() % most, kSteps - step);
        ASSERT_EQ(feed.Run(stream, step, count), StepResult::kOk);
        step += count;
      }
      EXPECT_EQ(feed.outputs, whole);
    });
  }
}

TEST(StackTest, ASavedStateCarriesOnInAnotherStreamOrABatch) {
  constexpr size_t kFirst = 333;
  for (unsigned seed = 1; seed <= 6; ++seed) {
    Feed feed(LoadAs(StackMaker(seed).Make(), ElementType::kFloat32));
    const Model& model = feed.model;
    const std::vector<float> whole = RunModel(model, feed.inputs);
    Stream first = model.NewStream().value();
    Stream second = model.NewStream().value();
    ASSERT_EQ(feed.Run(second, 0, 77), StepResult::kOk);
    ASSERT_EQ(feed.Run(first, 0, kFirst), StepResult::kOk);
    std::vector<float> state(model.state_size());
    ASSERT_EQ(first.SaveState(absl::MakeSpan(state)), StepResult::kOk);
    ASSERT_EQ(second.RestoreState(state), StepResult::kOk);
    ASSERT_EQ(feed.Run(second, kFirst, kSteps - kFirst), StepResult::kOk);
    EXPECT_EQ(feed.outputs, whole);

    StreamBatch batch = model.NewBatch(2).value();
    ASSERT_EQ(batch.RestoreState(0, state), StepResult::kOk);
    const size_t in = model.input_size();
    const size_t out = model.output_size();
    std::vector<float> both(2 * out);
    for (size_t step = kFirst; step + 1 < kSteps; ++step) {
      ASSERT_EQ(
          batch.Step({&feed.inputs[step * in], 2 * in}, absl::MakeSpan(both)),
          StepResult::kOk);
      ASSERT_NEAR(both[0], whole[step * out], 1e-4);
    }

    first.Reset();
    ASSERT_EQ(feed.Run(first, 0, kSteps), StepResult::kOk);
    EXPECT_EQ(feed.outputs, whole);
  }
}

TEST(StackTest, WorkersChangeNothingEvenIfTheyNeverCome) {
  Feed feed(LoadAs(StackMaker(3).Make(), ElementType::kFloat32));
  const std::vector<float> whole = RunModel(feed.model, feed.inputs);
  EXPECT_EQ(RunModel(feed.model, feed.inputs, 3), whole);
  const WorkerPool pool = WorkerPool::ForAppThreads(1).value();
  Stream stream = feed.model.NewStream({2, true, &pool}).value();
  for (size_t step = 0; step < kSteps; step += 70)
    ASSERT_EQ(feed.Run(stream, step, 70), StepResult::kOk);
  EXPECT_EQ(feed.outputs, whole);
}

// y = tanh(w[-100] + w), where w = 1e30 x. With `feedback`, y takes the place
// of w in the state.
Graph Delay(bool feedback) {
  GraphBuilder builder;
  const int w = builder.AddLinear("loud", MakeLinear({1e30F}, {0}),
                                  builder.AddInput("x", 1));
  const int state = builder.AddState("past", std::vector<float>(100));
  const int y = builder.AddUnary(
      "tanh", {UnaryFunction::kTanh},
      builder.AddBinary("sum", BinaryFunction::kAdd, w,
                        builder.AddSlice("oldest", state, 0, 1)));
  std::vector<int32_t> next(100);
  std::iota(next.begin(), next.end(), 1);
  builder.SetNext(state,
                  builder.AddGather("next", {state, feedback ? y : w}, next));
  builder.AddOutput("y", y);
  return std::move(builder).Finish().value();
}

TEST(StackTest, AnOverflowIsReportedForAsLongAsTheStateHoldsIt) {
  ASSERT_TRUE(IsStack(Delay(false)));
  Feed feed(LoadAs(Delay(false), ElementType::kFloat32));
  feed.inputs[40] = 1e30F;
  ForEachIsa([&] {
    for (const size_t block : {1, 7, 20, 70}) {
      Stream stream = feed.model.NewStream().value();
      for (size_t step = 0; step < 420; step += block) {
        const bool holds = step + block > 40 && step < 140;
        ASSERT_EQ(feed.Run(stream, step, block),
                  holds ? StepResult::kNotFinite : StepResult::kOk)
            << step << " in blocks of " << block;
      }
    }
  });
}

TEST(StackTest, RecurrenceAndIntegersAreLeftToTheOtherStages) {
  EXPECT_FALSE(IsStack(Delay(true)));
  EXPECT_FALSE(IsStack(RecurrentGraph(8)));
  EXPECT_FALSE(IsStack(Encoded(Delay(false), ElementType::kFixed16)));
}

TEST(StackTest, StatesMayFormAChainOrAFork) {
  for (const bool forks : {false, true}) {
    GraphBuilder builder;
    const int x = builder.AddInput("x", 1);
    const int a = builder.AddState("a", {2});
    const int b = builder.AddState("b", {3});
    const int c = builder.AddState("c", {5});
    builder.SetNext(a, x);
    builder.SetNext(b, a);
    builder.SetNext(c, forks ? a : b);
    builder.AddOutput(
        "y", builder.AddLinear("mix", MakeLinear({1, 10, 100}, {0}),
                               builder.AddGather("all", {a, b, c}, {0, 1, 2})));
    const Graph graph = std::move(builder).Finish().value();
    EXPECT_TRUE(IsStack(graph));
    EXPECT_EQ(RunModel(LoadAs(graph, ElementType::kFloat32), {7, 0, 0, 0}),
              (forks ? std::vector<float>{532, 227, 770, 0}
                     : std::vector<float>{532, 327, 270, 700}));
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
