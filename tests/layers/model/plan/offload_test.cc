// Streams with Device::kCuda, on the emulation and on a GPU if there is one.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/file/model_file.h"
#include "layers/model/graph/graph_builder.h"
#include "sparse_matmul/c_api.h"
#include "sparse_matmul/model.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/cuda/emulated_gpu.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal {
namespace {

StreamOptions OnCuda(int threads = 1) {
  return {threads, /*exact_threads=*/true, nullptr, Device::kCuda};
}

std::vector<float> RunOnCuda(const Model& model,
                             const std::vector<float>& inputs,
                             int threads = 1) {
  Stream stream = model.NewStream(OnCuda(threads)).value();
  std::vector<float> outputs(inputs.size() / model.input_size() *
                             model.output_size());
  EXPECT_EQ(stream.Run(inputs, absl::MakeSpan(outputs)), StepResult::kOk)
      << stream.device_status();
  return outputs;
}

// A 2:4 layer and its ReLU, and then a dense layer.
Graph TwoLayers(bool diagonal = false) {
  GraphBuilder builder;
  const Linear first =
      MakeLinear(RandomFloats(size_t{42} * 21, 1), std::vector<float>(42));
  const int hidden = builder.AddUnary(
      "relu", {}, builder.AddLinear("a", first, builder.AddInput("x", 21)));
  const Linear second =
      MakeLinear(RandomFloats(size_t{5} * 42, 2), std::vector<float>(5));
  builder.AddOutput("y", builder.AddLinear("b", second, hidden));
  const Graph dense = std::move(builder).Finish().value();
  Graph graph = ThinnedToTwoFour(dense);
  graph.nodes.back() = dense.nodes.back();
  if (diagonal) {
    std::get<Linear>(graph.nodes[0].operation).matrix.diagonal =
        RandomFloats(42, 3);
  }
  return graph;
}

std::vector<Graph> Graphs() {
  return {TwoLayers(), TwoLayers(/*diagonal=*/true),
          ThinnedToTwoFour(RecurrentGraph(18)),
          ThinnedToTwoFour(RandomGraph(1)), ThinnedToTwoFour(RandomGraph(2))};
}

// The parameter says whether the GPU is real.
class OffloadTest : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (!GetParam()) emulation_.emplace();
    const absl::StatusOr<Gpu*> gpu = OpenGpu();
    if (!gpu.ok()) GTEST_SKIP() << gpu.status().message();
  }

 private:
  std::optional<EmulatedGpu> emulation_;
};

INSTANTIATE_TEST_SUITE_P(Emulated, OffloadTest, testing::Values(false));
INSTANTIATE_TEST_SUITE_P(Hardware, OffloadTest, testing::Values(true));

TEST_P(OffloadTest, HalfFloatsMatchFloat64) {
  for (const Graph& graph : Graphs()) {
    const auto inputs =
        RandomFloats(size_t{3} * TotalSize(graph, graph.inputs), 0);
    const std::vector<double> expected = RunExactly(graph, inputs);
    const Model halves = LoadAs(graph, ElementType::kFloat16);
    EXPECT_GT(SnrDb(expected, RunOnCuda(halves, inputs)), 60);
    const Model brains = LoadAs(graph, ElementType::kBfloat16);
    EXPECT_GT(SnrDb(expected, RunOnCuda(brains, inputs, 2)), 42);
  }
}

TEST_P(OffloadTest, Int8HasTheCpusBitsOnAnyThreadsAndInABatch) {
  constexpr int kSteps = 9;
  for (const Graph& graph : Graphs()) {
    const Model model = LoadAs(graph, ElementType::kInt8);
    const auto inputs = RandomFloats(size_t{kSteps} * model.input_size(), 0);
    EXPECT_EQ(RunOnCuda(model, inputs, 3), RunModel(model, inputs));

    std::vector<float> outputs[2];
    for (const Device device : {Device::kCpu, Device::kCuda}) {
      std::vector<float>& output = outputs[static_cast<int>(device)];
      output.resize(size_t{kSteps} * model.output_size());
      StreamBatch batch =
          model.NewBatch(kSteps, {1, false, nullptr, device}).value();
      EXPECT_EQ(batch.Step(inputs, absl::MakeSpan(output)), StepResult::kOk);
    }
    EXPECT_EQ(outputs[0], outputs[1]);
  }
}

TEST_P(OffloadTest, Float16TakesInputsOutsideItsOwnRange) {
  const Graph graph = TwoLayers();
  const Model model = LoadAs(graph, ElementType::kFloat16);
  for (const float level : {1e-20F, 1e20F}) {
    std::vector<float> inputs = RandomFloats(21, 0);
    for (float& input : inputs) input *= level;
    EXPECT_GT(SnrDb(RunExactly(graph, inputs), RunOnCuda(model, inputs)), 60);
  }
  EXPECT_THAT(RunOnCuda(model, std::vector<float>(21)), testing::Each(0));
}

TEST_P(OffloadTest, AStreamRecoversFromNaN) {
  for (const ElementType type :
       {ElementType::kFloat16, ElementType::kBfloat16, ElementType::kInt8}) {
    Stream stream = LoadAs(TwoLayers(), type).NewStream(OnCuda()).value();
    std::vector<float> input(21, std::numeric_limits<float>::quiet_NaN());
    std::vector<float> output(5);
    EXPECT_EQ(stream.Step(input, absl::MakeSpan(output)),
              StepResult::kNotFinite);
    EXPECT_EQ(stream.Step(RandomFloats(21, 0), absl::MakeSpan(output)),
              StepResult::kOk);
  }
}

TEST(OffloadHostTest, OnlyTwoFourProductsGoAndTheirWeightsGoOnce) {
  const EmulatedGpu gpu;
  const Model model = LoadAs(TwoLayers(), ElementType::kBfloat16);
  Stream stream = model.NewStream(OnCuda()).value();
  const int for_the_first = gpu.acquisitions();
  const Stream second = model.NewStream(OnCuda()).value();
  const int for_both = gpu.acquisitions();
  EXPECT_LT(for_both, 2 * for_the_first);
  std::vector<float> output(5);
  EXPECT_EQ(stream.Step(RandomFloats(21, 0), absl::MakeSpan(output)),
            StepResult::kOk);
  EXPECT_EQ(gpu.plans().size(), 1U);
  EXPECT_EQ(gpu.acquisitions(), for_both);
}

TEST(OffloadHostTest, AModelWithNothingToOffloadIsToldHowToConvert) {
  const EmulatedGpu gpu;
  for (const Model& model : {LoadAs(TwoLayers(), ElementType::kFixed16),
                             LoadAs(TwoLayers(), ElementType::kFloat32),
                             LoadAs(RecurrentGraph(8), ElementType::kInt8)}) {
    EXPECT_THAT(model.NewStream(OnCuda()),
                FailsWith("--block 2:4 and --dtype"));
  }
}

TEST(OffloadHostTest, EveryFailureInMakingAStreamIsAStatusAndLeaksNothing) {
  EmulatedGpu gpu;
  const Model model = LoadAs(TwoLayers(), ElementType::kInt8);
  int calls = 0;
  for (;; ++calls) {
    gpu.FailAfter(calls);
    const auto stream =
        LoadAs(TwoLayers(), ElementType::kInt8).NewStream(OnCuda());
    if (stream.ok()) break;
    EXPECT_THAT(stream, FailsWith("injected error"));
    EXPECT_EQ(gpu.resources(), 0);
  }
  EXPECT_GT(calls, 3);
  gpu.FailAfter(0);
  EXPECT_THAT(model.NewStream(OnCuda()), FailsWith("injected error"));
  EXPECT_THAT(model.NewStream(OnCuda()), IsOk());
}

TEST(OffloadHostTest, AFailureInAStepIsReportedUntilTheNext) {
  EmulatedGpu gpu;
  const Model model =
      LoadAs(ThinnedToTwoFour(RecurrentGraph(8)), ElementType::kInt8);
  const std::vector<float> inputs = RandomFloats(size_t{9} * 7, 0);
  const WorkerPool empty = WorkerPool::ForAppThreads(1).value();
  for (const bool pooled : {false, true}) {
    const WorkerPool* pool = pooled ? &empty : nullptr;
    Stream stream = model.NewStream({2, true, pool, Device::kCuda}).value();
    std::vector<float> outputs(size_t{9} * 5);
    for (int calls = 0; calls < 6; ++calls) {
      gpu.FailAfter(calls);
      EXPECT_EQ(stream.Run(inputs, absl::MakeSpan(outputs)),
                StepResult::kDeviceError);
      EXPECT_THAT(stream.device_status(), FailsWith("injected error"));
    }
    stream.Reset();
    EXPECT_EQ(stream.Run(inputs, absl::MakeSpan(outputs)), StepResult::kOk);
    EXPECT_THAT(stream.device_status(), IsOk());
    EXPECT_EQ(outputs, RunModel(model, inputs));
  }
}

TEST(OffloadHostTest, TheCApiGivesResultsAndCauses) {
  EmulatedGpu gpu;
  const std::vector<uint8_t> file =
      SerializeModel(Encoded(TwoLayers(), ElementType::kInt8)).value();
  smm_model* model = nullptr;
  ASSERT_EQ(
      smm_model_load_from_memory(file.data(), file.size(), &model, nullptr, 0),
      SMM_OK);
  char message[200];
  smm_stream* stream = nullptr;
  smm_batch* batch = nullptr;
  EXPECT_EQ(smm_stream_create_cuda(model, 0, &stream, nullptr, 0),
            SMM_INVALID_ARGUMENT);
  gpu.FailAfter(0);
  EXPECT_EQ(smm_stream_create_cuda(model, 1, &stream, nullptr, 0),
            SMM_DEVICE_ERROR);
  ASSERT_EQ(smm_stream_create_cuda(model, 1, &stream, nullptr, 0), SMM_OK);
  ASSERT_EQ(smm_batch_create_cuda(model, 1, 1, &batch, nullptr, 0), SMM_OK);

  const std::vector<float> input = RandomFloats(21, 0);
  std::vector<float> output(5);
  EXPECT_EQ(smm_stream_step(stream, input.data(), 21, output.data(), 5),
            SMM_OK);
  EXPECT_EQ(output, RunModel(Model::LoadFromMemory(file).value(), input));
  EXPECT_EQ(smm_stream_device_status(stream, nullptr, 0), SMM_OK);
  gpu.FailAfter(0);
  EXPECT_EQ(smm_batch_step(batch, input.data(), 21, output.data(), 5),
            SMM_DEVICE_ERROR);
  EXPECT_EQ(smm_batch_last_result(batch, 0), SMM_DEVICE_ERROR);
  EXPECT_EQ(smm_batch_device_status(batch, message, sizeof(message)),
            SMM_DEVICE_ERROR);
  EXPECT_THAT(message, testing::HasSubstr("injected error"));
  smm_batch_destroy(batch);
  smm_stream_destroy(stream);
  smm_model_destroy(model);
}

}  // namespace
}  // namespace sparse_matmul::internal
