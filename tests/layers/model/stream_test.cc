// What Model and Stream promise to an app.

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <filesystem>
#include <limits>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "sparse_matmul/model.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/isas.h"
#include "tests/support/status_matchers.h"
#include "tests/support/threads.h"

namespace sparse_matmul::internal {
namespace {

namespace test = csrblocksparse::test;
using absl::MakeSpan;

constexpr size_t kIn = 7;
constexpr size_t kOut = 5;
constexpr size_t kSteps = 64;

// By weight type and thread count.
class StreamTest : public testing::TestWithParam<std::tuple<ElementType, int>> {
 protected:
  static ElementType Type() { return std::get<0>(GetParam()); }
  static int Threads() { return std::get<1>(GetParam()); }

  Stream NewStream() const {
    return model.NewStream({Threads(), true}).value();
  }

  // Runs steps [first, first + count) of `inputs` into `outputs`.
  StepResult RunSteps(Stream& stream, size_t first, size_t count) {
    return stream.Run(MakeSpan(inputs).subspan(first * kIn, count * kIn),
                      MakeSpan(outputs).subspan(first * kOut, count * kOut));
  }

  const Model model = LoadAs(RecurrentGraph(21), Type());
  std::vector<float> inputs = RandomFloats(kSteps * kIn, 3);
  const std::vector<float> expected = RunModel(model, inputs, Threads());
  std::vector<float> outputs = std::vector<float>(kSteps * kOut);
};

INSTANTIATE_TEST_SUITE_P(
    All, StreamTest,
    testing::Combine(testing::Values(ElementType::kFloat32,
                                     ElementType::kFixed16),
                     testing::Values(1, 3)));

TEST_P(StreamTest, SingleStepsAndUnevenChunksEqualOneCall) {
  Stream stream = NewStream();
  for (size_t i = 0; i < kSteps; ++i) {
    // Steps of 7 and 5 floats put the buffers at every alignment.
    ASSERT_EQ(stream.Step({&inputs[i * kIn], kIn}, {&outputs[i * kOut], kOut}),
              StepResult::kOk);
  }
  EXPECT_EQ(outputs, expected);

  stream.Reset();
  outputs.assign(outputs.size(), 0);
  size_t first = 0;
  for (const size_t count : {1, 0, 17, 3, 43}) {
    ASSERT_EQ(RunSteps(stream, std::exchange(first, first + count), count),
              StepResult::kOk);
  }
  EXPECT_EQ(outputs, expected);
}

TEST_P(StreamTest, AnotherStreamCarriesOnFromASavedState) {
  Stream first = NewStream();
  ASSERT_EQ(RunSteps(first, 0, 20), StepResult::kOk);
  std::vector<float> state(model.state_size());
  ASSERT_EQ(state.size(), 3 * 21);
  ASSERT_EQ(first.SaveState(MakeSpan(state)), StepResult::kOk);

  Stream second = NewStream();
  ASSERT_EQ(second.RestoreState(state), StepResult::kOk);
  state[5] = NAN;
  EXPECT_EQ(second.RestoreState(state), StepResult::kNotFinite);
  ASSERT_EQ(RunSteps(second, 20, kSteps - 20), StepResult::kOk);
  EXPECT_EQ(outputs, expected);
}

TEST_P(StreamTest, WrongSizesChangeNothing) {
  Stream stream = NewStream();
  EXPECT_EQ(stream.Step({inputs.data(), kIn + 1}, {outputs.data(), kOut}),
            StepResult::kWrongSize);
  EXPECT_EQ(stream.Step({inputs.data(), 2 * kIn}, {outputs.data(), 2 * kOut}),
            StepResult::kWrongSize);
  EXPECT_EQ(stream.Run({inputs.data(), 2 * kIn}, {outputs.data(), kOut}),
            StepResult::kWrongSize);
  EXPECT_EQ(stream.Run({inputs.data(), kIn + 1}, {outputs.data(), kOut}),
            StepResult::kWrongSize);
  EXPECT_EQ(stream.SaveState(MakeSpan(outputs)), StepResult::kWrongSize);
  EXPECT_EQ(stream.RestoreState(inputs), StepResult::kWrongSize);
  EXPECT_THAT(outputs, testing::Each(0));
  ASSERT_EQ(RunSteps(stream, 0, kSteps), StepResult::kOk);
  EXPECT_EQ(outputs, expected);
}

TEST_P(StreamTest, ABadFrameIsReportedAndResetRecovers) {
  for (const float bad : {NAN, INFINITY, -INFINITY}) {
    Stream stream = NewStream();
    const float good = std::exchange(inputs[2], bad);
    EXPECT_EQ(RunSteps(stream, 0, 1), StepResult::kNotFinite);
    inputs[2] = good;
    if (std::isnan(bad)) {
      EXPECT_EQ(RunSteps(stream, 1, 1), StepResult::kNotFinite)
          << "It is in the state";
    }
    stream.Reset();
    ASSERT_EQ(RunSteps(stream, 0, kSteps), StepResult::kOk);
    EXPECT_EQ(outputs, expected);
  }
}

TEST_P(StreamTest, TheCallersRoundingModeIsIgnoredAndRestored) {
  if (!test::kHasFloatMode) GTEST_SKIP() << "This CPU has only one mode";
  ASSERT_EQ(std::fesetround(FE_UPWARD), 0);
  Stream stream = NewStream();
  EXPECT_EQ(RunSteps(stream, 0, kSteps), StepResult::kOk);
  volatile float one = 1;
  const float sum = one + 1e-20F;
  EXPECT_GT(sum, 1);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(outputs, expected);
}

TEST_P(StreamTest, ADecayingStateSkipsDenormalsOnEveryWorker) {
  // Each of 32 rows halves its state, and each worker has some of them.
  constexpr size_t kRows = 32;
  std::vector<float> halves(kRows * kRows);
  for (size_t i = 0; i < kRows; ++i) halves[i * kRows + i] = 0.5F;
  GraphBuilder builder;
  builder.AddInput("unused", 1);
  const int state = builder.AddState("state", std::vector<float>(kRows, 1));
  const int next = builder.AddLinear(
      "halve", MakeLinear(halves, std::vector<float>(kRows)), state);
  builder.SetNext(state, next);
  builder.AddOutput("out", next);
  const std::vector<float> decay =
      RunModel(LoadAs(std::move(builder).Finish().value(), Type()),
               std::vector<float>(160), Threads());
  EXPECT_NEAR(decay.front(), 0.5, 1e-4);
  EXPECT_EQ(decay.back(), 0);
  EXPECT_EQ(
      std::count_if(decay.begin(), decay.end(),
                    [](float x) { return std::fpclassify(x) == FP_SUBNORMAL; }),
      0);
  volatile float smallest = std::numeric_limits<float>::min();
  EXPECT_GT(smallest / 2, 0) << "The caller still has denormals";
}

TEST_P(StreamTest, OutputsMayOverwriteTheInputs) {
  GraphBuilder builder;
  const int in = builder.AddInput("in", 2);
  builder.AddOutput("wet", builder.AddUnary("abs", {UnaryFunction::kAbs},
                                            builder.AddSlice("b", in, 1, 1)));
  builder.AddOutput("dry", builder.AddSlice("a", in, 0, 1));
  Stream stream = LoadAs(std::move(builder).Finish().value(), Type())
                      .NewStream({Threads(), true})
                      .value();
  std::vector<float> buffer = {-1, -2, -3, -4};
  ASSERT_EQ(stream.Run(buffer, MakeSpan(buffer)), StepResult::kOk);
  EXPECT_THAT(buffer, testing::ElementsAre(2, -1, 4, -3));
}

TEST_P(StreamTest, ThreadsShareAModel) {
  test::RunOnThreads(3, [&](int /*tid*/) {
    EXPECT_EQ(RunModel(model, inputs, Threads()), expected);
  });
}

TEST_P(StreamTest, WorkersOnOneCpuFinish) {
  const test::ScopedOneCpu one_cpu;
  EXPECT_EQ(RunModel(model, inputs, Threads()), expected);
}

TEST(ModelTest, AnLstmCellKeepsCountingForAHundredThousandSteps) {
  // The input, forget and output gates are open, so the cell sums tanh(x).
  GraphBuilder builder;
  const int x =
      builder.AddLinear("x", MakeLinear({0, 0, 1, 0}, {30, 30, 0, 30}),
                        builder.AddInput("in", 1));
  const int cell = builder.AddState("cell", {0});
  const auto next = builder.AddLstmCell(
      "lstm", x, builder.AddConstant("h", {0, 0, 0, 0}), cell);
  builder.SetNext(cell, next.cell);
  builder.AddOutput("hidden", next.hidden);
  builder.AddOutput("cell", next.cell);
  const Model model =
      LoadAs(std::move(builder).Finish().value(), ElementType::kFixed16);
  const std::vector<float> outputs =
      RunModel(model, std::vector<float>(100'000, 20));
  EXPECT_THAT(MakeSpan(outputs).last(2), testing::ElementsAre(1, 100'000));
}

TEST(ModelTest, Fixed16TakesInputsOfAnySize) {
  GraphBuilder builder;
  builder.AddOutput(
      "out", builder.AddLinear("a", MakeLinear(RandomFloats(600, 1), {0, 0}),
                               builder.AddInput("in", 300)));
  const Graph graph = std::move(builder).Finish().value();
  const Model model = LoadAs(graph, ElementType::kFixed16);
  for (const float scale : {1e-20F, 1.0F, 1e30F}) {
    std::vector<float> inputs = RandomFloats(3000, 2);
    for (float& value : inputs) value *= scale;
    EXPECT_GT(SnrDb(RunExactly(graph, inputs), RunModel(model, inputs)), 65)
        << scale;
  }
  EXPECT_THAT(RunModel(model, std::vector<float>(300)),
              testing::ElementsAre(0, 0));
}

TEST(ModelTest, ThreadsAreAnUpperBound) {
  EXPECT_EQ(
      LoadAs(RecurrentGraph(16), ElementType::kFloat32).NewStream(8)->threads(),
      1);
  const Model large = LoadAs(RecurrentGraph(256), ElementType::kFloat32);
  EXPECT_THAT(large.NewStream(0), FailsWith("not 0"));
  const test::ScopedOneCpu one_cpu;
  EXPECT_EQ(large.NewStream(8)->threads(), 1);
}

#ifdef __linux__
std::set<int> ThreadIds() {
  std::set<int> ids;
  for (const auto& entry :
       std::filesystem::directory_iterator("/proc/self/task")) {
    ids.insert(std::stoi(entry.path().filename()));
  }
  return ids;
}

TEST(ModelTest, IdleWorkersSleepAndAStreamOutlivesItsModel) {
  std::optional<Model> model =
      LoadAs(RecurrentGraph(16), ElementType::kFixed16);
  const std::vector<float> input = RandomFloats(kIn, 0);
  const std::vector<float> expected = RunModel(*model, input, 2);
  const std::set<int> before = ThreadIds();
  Stream stream = model->NewStream({3, true}).value();
  model.reset();
  int sleepers = 0;
  for (const int id : ThreadIds())
    sleepers += before.count(id) == 0 && test::FallsAsleep(id) ? 1 : 0;
  EXPECT_EQ(sleepers, 2);
  std::vector<float> output(kOut);
  ASSERT_EQ(stream.Step(input, MakeSpan(output)), StepResult::kOk);
  EXPECT_EQ(output, expected);
}
#endif

TEST(ModelTest, PortsLieEndToEnd) {
  const Model model = LoadAs(RandomGraph(0), ElementType::kFloat32);
  ASSERT_EQ(model.inputs().size(), 2);
  const PortInfo& second = model.inputs()[1];
  EXPECT_EQ(second.name, "b");
  EXPECT_EQ(second.offset, model.inputs()[0].size);
  EXPECT_EQ(second.offset + second.size, model.input_size());
}

}  // namespace
}  // namespace sparse_matmul::internal
