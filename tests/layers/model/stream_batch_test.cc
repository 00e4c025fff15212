// Streams that step together behave as they would apart.

#include <cmath>
#include <cstddef>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sparse_matmul/model.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal {
namespace {

using absl::MakeSpan;

std::vector<float> StepOnce(StreamBatch& batch, const Model& model,
                            const std::vector<float>& inputs,
                            StepResult expected = StepResult::kOk) {
  std::vector<float> outputs(static_cast<size_t>(batch.streams()) *
                             model.output_size());
  EXPECT_EQ(batch.Step(inputs, MakeSpan(outputs)), expected);
  return outputs;
}

void ExpectSameAsStreams(const Model& model, int count, int threads,
                         float tolerance) {
  StreamBatch batch = model.NewBatch(count, {threads, true}).value();
  std::vector<Stream> streams;
  streams.reserve(count);
  for (int i = 0; i < count; ++i)
    streams.push_back(model.NewStream({threads, true}).value());
  const size_t in = model.input_size();
  const size_t out = model.output_size();
  for (unsigned step = 0; step < 4; ++step) {
    const std::vector<float> inputs = RandomFloats(count * in, step);
    std::vector<float> expected(count * out);
    for (size_t i = 0; i < streams.size(); ++i) {
      ASSERT_EQ(
          streams[i].Step({&inputs[i * in], in}, {&expected[i * out], out}),
          StepResult::kOk);
    }
    ASSERT_THAT(StepOnce(batch, model, inputs),
                testing::Pointwise(testing::FloatNear(tolerance), expected))
        << "step " << step;
  }
}

TEST(StreamBatchTest, EachStreamHasTheResultsOfALoneOne) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    for (const ElementType type :
         {ElementType::kFloat32, ElementType::kFixed16}) {
      ExpectSameAsStreams(LoadAs(RandomGraph(seed), type),
                          /*count=*/static_cast<int>(1 + seed * 7 % 19),
                          /*threads=*/static_cast<int>(1 + seed % 3),
                          type == ElementType::kFloat32 ? 1e-5F : 0);
    }
  }
}

TEST(StreamBatchTest, ABadStreamIsNamedAndSparesTheOthers) {
  const Model model = LoadAs(RecurrentGraph(21), ElementType::kFixed16);
  std::vector<float> inputs = RandomFloats(size_t{3} * 7, 0);
  StreamBatch clean = model.NewBatch(3).value();
  const std::vector<float> first = StepOnce(clean, model, inputs);
  const std::vector<float> second = StepOnce(clean, model, inputs);

  StreamBatch batch = model.NewBatch(3).value();
  std::vector<float> bad = inputs;
  bad[7] = NAN;
  StepOnce(batch, model, bad, StepResult::kNotFinite);
  EXPECT_EQ(batch.LastResult(0), StepResult::kOk);
  EXPECT_EQ(batch.LastResult(1), StepResult::kNotFinite);
  EXPECT_EQ(batch.LastResult(2), StepResult::kOk);

  ASSERT_EQ(batch.Reset(1), StepResult::kOk);
  std::vector<float> expected = second;
  std::copy_n(&first[5], 5, &expected[5]);
  EXPECT_EQ(StepOnce(batch, model, inputs), expected);
  EXPECT_EQ(batch.LastResult(1), StepResult::kOk);
}

TEST(StreamBatchTest, AStreamCanJoinAndLeave) {
  const Model model = LoadAs(RecurrentGraph(21), ElementType::kFixed16);
  const std::vector<float> inputs = RandomFloats(size_t{3} * 7, 1);
  const std::vector<float> expected = RunModel(model, inputs);
  std::vector<float> outputs(expected.size());
  std::vector<float> state(model.state_size());

  Stream stream = model.NewStream().value();
  ASSERT_EQ(stream.Step({inputs.data(), 7}, {outputs.data(), 5}),
            StepResult::kOk);
  ASSERT_EQ(stream.SaveState(MakeSpan(state)), StepResult::kOk);

  StreamBatch batch = model.NewBatch(3, {2, true}).value();
  ASSERT_EQ(batch.RestoreState(1, state), StepResult::kOk);
  std::copy_n(&StepOnce(batch, model, inputs)[5], 5, &outputs[5]);
  ASSERT_EQ(batch.SaveState(1, MakeSpan(state)), StepResult::kOk);

  ASSERT_EQ(stream.RestoreState(state), StepResult::kOk);
  ASSERT_EQ(stream.Step({&inputs[14], 7}, {&outputs[10], 5}), StepResult::kOk);
  EXPECT_EQ(outputs, expected);
}

TEST(StreamBatchTest, RefusesWrongSizesAndNumbers) {
  const Model model = LoadAs(RecurrentGraph(4), ElementType::kFloat32);
  EXPECT_THAT(model.NewBatch(0), FailsWith("streams, not 0"));
  EXPECT_THAT(model.NewBatch(4097), FailsWith("streams, not 4097"));
  StreamBatch batch = model.NewBatch(2).value();
  EXPECT_THAT(
      StepOnce(batch, model, RandomFloats(7, 0), StepResult::kWrongSize),
      testing::Each(0));
  std::vector<float> state(model.state_size());
  for (const int stream : {-1, 2}) {
    EXPECT_EQ(batch.Reset(stream), StepResult::kWrongSize);
    EXPECT_EQ(batch.LastResult(stream), StepResult::kWrongSize);
    EXPECT_EQ(batch.SaveState(stream, MakeSpan(state)), StepResult::kWrongSize);
    EXPECT_EQ(batch.RestoreState(stream, state), StepResult::kWrongSize);
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
