// A history behaves exactly as the shifted state that the file declares.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "layers/model/passes/passes.h"
#include "layers/model/plan/plan.h"
#include "sparse_matmul/threading/worker_pool.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/threads.h"

namespace sparse_matmul::internal {
namespace {

constexpr size_t kChannels = 6;
constexpr size_t kSteps = 330;  // Each ring goes round several times.

int Dense(GraphBuilder& builder, int x) {
  std::vector<float> weights = RandomFloats(kChannels * builder.size(x), x);
  for (float& weight : weights) weight /= 3;
  return builder.AddLinear(
      "dense", MakeLinear(weights, RandomFloats(kChannels, x + 1)), x);
}

// Dilated layers with residuals. Its only output is the last.
Graph Stack() {
  GraphBuilder builder;
  int x = builder.AddInput("x", kChannels);
  for (const int dilation : {1, 2, 7, 40}) {
    const History history = AddHistory(builder, std::to_string(dilation), x,
                                       2 * dilation, dilation % 2 == 0);
    const int z = Dense(builder, history.Window(builder, "taps", 3, dilation));
    x = builder.AddBinary("sum", BinaryFunction::kAdd, x,
                          builder.AddUnary("tanh", {UnaryFunction::kTanh}, z));
  }
  builder.AddOutput("y", x);
  return std::move(builder).Finish().value();
}

// The same, but it gives its next states too, end to end.
Graph ShowingStates(Graph graph) {
  graph.outputs.clear();
  for (const State& state : graph.states)
    graph.outputs.push_back({state.name, state.next});
  return graph;
}

// One state of 3 + 2 x 20 floats: a counter, then the last 20 inputs and the
// last 20 outputs, in turns. It gives `in[-20] + feedback * out[-3]`.
Graph Packed(float feedback) {
  GraphBuilder builder;
  const int x = builder.AddInput("x", 1);
  const int state = builder.AddState("packed", RandomFloats(43, 1));
  const int y = builder.AddLinear("mix", MakeLinear({1, feedback}, {0}),
                                  builder.AddGather("old", {state}, {3, 38}));
  std::vector<int32_t> next = {1, 2, 0};
  for (int i = 5; i < 45; ++i) next.push_back(i);
  builder.SetNext(state, builder.AddGather("next", {state, x, y}, next));
  builder.AddOutput("y", y);
  return std::move(builder).Finish().value();
}

std::vector<float> Saved(const Model& model, const Stream& stream) {
  std::vector<float> state(model.state_size());
  EXPECT_EQ(stream.SaveState(absl::MakeSpan(state)), StepResult::kOk);
  return state;
}

class RingsTest : public testing::Test {
 protected:
  StepResult Run(Stream& stream, size_t first, size_t count) {
    return stream.Run({&inputs_[first * kChannels], count * kChannels},
                      {&outputs_[first * kChannels], count * kChannels});
  }

  const Graph graph_ = Stack();
  const Model model_ = LoadAs(graph_, ElementType::kFixed16);
  std::vector<float> inputs_ = RandomFloats(kSteps * kChannels, 0);
  const std::vector<float> expected_ = RunModel(model_, inputs_);
  std::vector<float> outputs_ = std::vector<float>(expected_.size());
};

TEST_F(RingsTest, IntegerLayersAreAllRingsAndTakeLongBlocks) {
  const Graph rounded = Encoded(graph_, ElementType::kFixed16);
  const Plan plan(Borrow(rounded), {}, ScalarKernels());
  EXPECT_EQ(plan.model.staged.rings.size(), 4);
  EXPECT_TRUE(plan.model.staged.kept.empty());
  EXPECT_EQ(plan.block, 64);
  EXPECT_GT(SnrDb(RunExactly(graph_, inputs_), expected_), 70);
}

TEST_F(RingsTest, RunsOfAnyLengthGiveTheSameBits) {
  for (const int threads : {1, 3}) {
    for (const size_t length : {1, 2, 13, 63, 65}) {
      Stream stream = model_.NewStream({threads, true}).value();
      for (size_t step = 0, i = 0; step < kSteps; ++i) {
        const size_t count = std::min(i % 3 == 0 ? 1 : length, kSteps - step);
        ASSERT_EQ(Run(stream, step, count), StepResult::kOk);
        step += count;
      }
      EXPECT_EQ(outputs_, expected_) << threads << " threads, " << length;
    }
  }
}

TEST_F(RingsTest, ASavedStateIsInTheOrderOfTheFile) {
  for (const Graph& graph : {graph_, Packed(0.5F)}) {
    const Model model = LoadAs(graph, ElementType::kFloat32);
    const std::vector<float> inputs(
        inputs_.begin(), inputs_.begin() + ptrdiff_t{101} * model.input_size());
    Stream stream = model.NewStream().value();
    ASSERT_EQ(stream.Run(inputs, {outputs_.data(), inputs.size()}),
              StepResult::kOk);
    const std::vector<double> states = RunExactly(ShowingStates(graph), inputs);
    EXPECT_GT(SnrDb({states.end() - model.state_size(), states.end()},
                    Saved(model, stream)),
              120);
  }
}

TEST_F(RingsTest, AStateCarriesOnInAStreamThatIsElsewhereInItsRings) {
  Stream first = model_.NewStream().value();
  Stream second = model_.NewStream({2, true}).value();
  ASSERT_EQ(Run(second, 0, 77), StepResult::kOk);
  ASSERT_EQ(Run(first, 0, 150), StepResult::kOk);
  ASSERT_EQ(second.RestoreState(Saved(model_, first)), StepResult::kOk);
  ASSERT_EQ(Run(second, 150, kSteps - 150), StepResult::kOk);
  EXPECT_EQ(outputs_, expected_);
  second.Reset();
  ASSERT_EQ(Run(second, 0, kSteps), StepResult::kOk);
  EXPECT_EQ(outputs_, expected_);
}

TEST_F(RingsTest, TheFallbackOfAPoolCarriesThemOn) {
  csrblocksparse::test::RequireThreads();
  WorkerPool pool = WorkerPool::ForAppThreads(1).value();
  Stream stream = model_.NewStream({2, true, &pool}).value();
  for (size_t step = 0; step < kSteps; step += 11)
    ASSERT_EQ(Run(stream, step, 11), StepResult::kOk);
  EXPECT_GT(pool.misses(), 0);
  EXPECT_EQ(outputs_, expected_);
}

TEST_F(RingsTest, EachStreamOfABatchHasItsOwn) {
  constexpr size_t kStreams = 10;
  StreamBatch batch = model_.NewBatch(kStreams).value();
  std::vector<float> in(kStreams * kChannels);
  std::vector<float> out(in.size());
  // Stream s starts at step s.
  for (size_t step = 0; step < 120; ++step) {
    if (step < kStreams) {
      ASSERT_EQ(batch.Reset(static_cast<int>(step)), StepResult::kOk);
    }
    const size_t begun = std::min(step + 1, kStreams);
    for (size_t s = 0; s < begun; ++s)
      std::copy_n(&inputs_[(step - s) * kChannels], kChannels,
                  &in[s * kChannels]);
    ASSERT_EQ(batch.Step(in, absl::MakeSpan(out)), StepResult::kOk);
    for (size_t i = 0; i < begun * kChannels; ++i)
      ASSERT_EQ(out[i],
                expected_[(step - i / kChannels) * kChannels + i % kChannels]);
  }
}

TEST(HistoryTest, NanIsReportedUntilItHasLeft) {
  GraphBuilder builder;
  const int x = builder.AddInput("x", 1);
  AddHistory(builder, "unread", x, 5, false);
  builder.AddOutput("y", builder.AddLinear("gain", MakeLinear({2}, {0}), x));
  const Model model =
      LoadAs(std::move(builder).Finish().value(), ElementType::kFloat32);
  for (const size_t first : {1, 3}) {
    Stream stream = model.NewStream().value();
    std::vector<float> values(first);
    values[0] = NAN;
    EXPECT_EQ(stream.Run(values, absl::MakeSpan(values)),
              StepResult::kNotFinite);
    for (size_t step = first; step < 8; ++step) {
      float value = 1;
      EXPECT_EQ(stream.Step({&value, 1}, {&value, 1}),
                step < 5 ? StepResult::kNotFinite : StepResult::kOk);
    }
  }
}

TEST(HistoryTest, OnlyThePartThatDoesNotFeedItselfBecomesARing) {
  const Graph graph = Packed(0.5F);
  const StagedGraph staged = StageGraph(graph, {&ScalarKernels()});
  ASSERT_EQ(staged.rings.size(), 1);
  EXPECT_EQ(staged.rings[0].length, 20);
  ASSERT_EQ(staged.kept.size(), 1);
  EXPECT_EQ(staged.kept[0].places.size(), 23);
  const std::vector<float> inputs = RandomFloats(200, 0);
  EXPECT_GT(SnrDb(RunExactly(graph, inputs),
                  RunModel(LoadAs(graph, ElementType::kFloat32), inputs)),
            120);
}

}  // namespace
}  // namespace sparse_matmul::internal
