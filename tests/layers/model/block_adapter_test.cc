#include "sparse_matmul/block_adapter.h"

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "sparse_matmul/c_api.h"
#include "sparse_matmul/model_builder.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/allocation_counter.h"

namespace sparse_matmul {
namespace {

using csrblocksparse::test::AllocationsOnThisThread;
using internal::RandomFloats;

// Adds up two frames of two hops, so it doubles its input, a hop late. If
// `only_last`, it gives just the last sample of each.
std::vector<uint8_t> Doubler(int hop, bool only_last = false) {
  ModelBuilder builder;
  const Value frame =
      builder
          .AddAnalysis("a", {8000, 2 * hop, hop}, Features::kSamples,
                       builder.AddInput("x", hop))
          .features;
  builder.AddOutput("y", only_last
                             ? builder.AddSlice("last", frame, 2 * hop - 1, 1)
                             : builder.AddOverlap("o", frame, hop));
  return builder.Serialize().value();
}

BlockAdapter AdapterOf(const std::vector<uint8_t>& file) {
  return BlockAdapter::Create(Model::LoadFromMemory(file).value()).value();
}

std::vector<float> DoubledAfter(int latency,
                                const std::vector<float>& samples) {
  std::vector<float> expected(samples.size());
  for (size_t i = latency; i < samples.size(); ++i)
    expected[i] = 2 * samples[i - latency];
  return expected;
}

TEST(BlockAdapterTest,
     BlocksOfAnySizeComeBackAfterTheLatencyWithoutAllocating) {
  const std::vector<float> samples = RandomFloats(301, 1);
  for (const int hop : {1, 2, 16}) {
    BlockAdapter adapter = AdapterOf(Doubler(hop));
    EXPECT_EQ(adapter.latency(), 2 * hop - 1);
    for (const size_t size : {1, 3, 15, 16, 17, 100}) {
      std::vector<float> buffer = samples;
      const int64_t allocations = AllocationsOnThisThread();
      adapter.Reset();
      for (size_t at = 0; at < buffer.size(); at += size) {
        const absl::Span<float> block =
            absl::MakeSpan(buffer).subspan(at, size);
        ASSERT_EQ(adapter.Process(block, block), StepResult::kOk);
        ASSERT_EQ(adapter.Process({}, {}), StepResult::kOk);
      }
      EXPECT_EQ(AllocationsOnThisThread(), allocations);
      EXPECT_EQ(buffer, DoubledAfter(adapter.latency(), samples))
          << hop << " " << size;
    }
  }
}

TEST(BlockAdapterTest, ADetectorGivesItsLatestStep) {
  BlockAdapter adapter = AdapterOf(Doubler(4, /*only_last=*/true));
  std::vector<float> samples = RandomFloats(10, 2);
  EXPECT_EQ(adapter.Process(samples, absl::MakeSpan(samples)),
            StepResult::kWrongSize);
  EXPECT_THAT(adapter.last_step(), testing::ElementsAre(0));
  EXPECT_EQ(adapter.Process(samples, {}), StepResult::kOk);
  EXPECT_THAT(adapter.last_step(), testing::ElementsAre(samples[7]));
  samples[0] = std::numeric_limits<float>::quiet_NaN();
  EXPECT_EQ(adapter.Process(samples, {}), StepResult::kNotFinite);
}

TEST(BlockAdapterTest, WorksFromC) {
  const std::vector<uint8_t> file = Doubler(8);
  smm_model* model = nullptr;
  smm_adapter* adapter = nullptr;
  ASSERT_EQ(
      smm_model_load_from_memory(file.data(), file.size(), &model, nullptr, 0),
      SMM_OK);
  ASSERT_EQ(smm_adapter_create(model, 1, nullptr, &adapter, nullptr, 0),
            SMM_OK);
  smm_model_destroy(model);
  const std::vector<float> samples = RandomFloats(48, 3);
  std::vector<float> output(samples.size());
  EXPECT_EQ(smm_adapter_process(adapter, samples.data(), nullptr, 5), SMM_OK);
  EXPECT_EQ(smm_adapter_reset(adapter), SMM_OK);
  EXPECT_EQ(smm_adapter_process(adapter, samples.data(), output.data(),
                                output.size()),
            SMM_OK);
  EXPECT_EQ(output, DoubledAfter(smm_adapter_latency(adapter), samples));
  EXPECT_EQ(smm_adapter_last_step(adapter)[0], output.back());
  EXPECT_EQ(smm_adapter_process(adapter, nullptr, nullptr, 1),
            SMM_INVALID_ARGUMENT);
  smm_adapter_destroy(adapter);

  EXPECT_EQ(smm_adapter_create(nullptr, 1, nullptr, &adapter, nullptr, 0),
            SMM_INVALID_ARGUMENT);
  EXPECT_EQ(smm_adapter_process(nullptr, nullptr, nullptr, 0),
            SMM_INVALID_ARGUMENT);
  EXPECT_EQ(smm_adapter_reset(nullptr), SMM_INVALID_ARGUMENT);
  EXPECT_EQ(smm_adapter_latency(nullptr), 0);
  EXPECT_EQ(smm_adapter_last_step(nullptr), nullptr);
}

}  // namespace

}  // namespace sparse_matmul
