// Streams that borrow their workers from a WorkerPool.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/file/model_file.h"
#include "sparse_matmul/c_api.h"
#include "sparse_matmul/model.h"
#include "sparse_matmul/threading/worker_pool.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/allocation_counter.h"
#include "tests/support/status_matchers.h"
#include "tests/support/threads.h"

namespace sparse_matmul::internal {
namespace {

using ::csrblocksparse::test::AllocationsOnThisThread;
using ::csrblocksparse::test::BackgroundCall;
using ::csrblocksparse::test::RunOnThreads;
using ::csrblocksparse::test::ScopedOneCpu;

// Programs from before pools compile as they did.
constexpr StreamOptions kTwoFields{2, true};
static_assert(kTwoFields.pool == nullptr);
static_assert(std::is_trivially_copyable_v<StreamOptions>);

// In fixed16, whose results are the same on any number of threads.
class PooledStreamTest : public testing::Test {
 protected:
  static constexpr size_t kSteps = 60;

  // Expects steps [begin, end) to match one thread's, and not to allocate.
  void ExpectRightSteps(Stream& stream, size_t begin, size_t end) const {
    const size_t in = model_.input_size();
    const size_t out = model_.output_size();
    std::vector<float> output(out);
    for (size_t step = begin; step < end; ++step) {
      const int64_t allocations = AllocationsOnThisThread();
      const StepResult result =
          stream.Step({&inputs_[step * in], in}, absl::MakeSpan(output));
      EXPECT_EQ(AllocationsOnThisThread(), allocations);
      EXPECT_EQ(result, StepResult::kOk);
      EXPECT_THAT(output,
                  testing::ElementsAreArray(&expected_[step * out], out))
          << "step " << step;
    }
  }

  const Model model_ = LoadAs(RecurrentGraph(24), ElementType::kFixed16);
  const std::vector<float> inputs_ =
      RandomFloats(kSteps * model_.input_size(), 1);
  const std::vector<float> expected_ = RunModel(model_, inputs_);
};

TEST_F(PooledStreamTest, CarriesItsStateBeforeWithAndAfterTheAppsThread) {
  WorkerPool pool = WorkerPool::ForAppThreads(1).value();
  Stream stream = model_.NewStream({2, true, &pool}).value();
  EXPECT_EQ(stream.threads(), 2);
  ExpectRightSteps(stream, 0, 5);
  EXPECT_EQ(pool.misses(), 5);
  {
    const BackgroundCall worker([&] {
      const int64_t allocations = AllocationsOnThisThread();
      pool.Serve();
      EXPECT_EQ(AllocationsOnThisThread(), allocations);
    });
    EXPECT_TRUE(worker.Sleeps());
    ExpectRightSteps(stream, 5, 20);
    EXPECT_EQ(pool.misses(), 5);
    pool.Stop();
  }
  ExpectRightSteps(stream, 20, 30);
  EXPECT_EQ(pool.misses(), 15);
  stream.Reset();
  ExpectRightSteps(stream, 0, 5);
}

TEST_F(PooledStreamTest, OutlivesItsPool) {
  std::optional<WorkerPool> pool = WorkerPool::Start({{}, {}}).value();
  Stream stream = model_.NewStream({3, true, &*pool}).value();
  ExpectRightSteps(stream, 0, 10);
  EXPECT_EQ(pool->misses(), 0);
  pool.reset();
  ExpectRightSteps(stream, 10, 20);
}

TEST_F(PooledStreamTest, RunsManyStepsAtOnceWithAndWithoutWorkers) {
  WorkerPool pool = WorkerPool::Start({{}}).value();
  Stream stream = model_.NewStream({2, true, &pool}).value();
  const size_t in = inputs_.size() / 2;
  std::vector<float> outputs(expected_.size());
  const size_t out = outputs.size() / 2;
  EXPECT_EQ(stream.Run({inputs_.data(), in}, {outputs.data(), out}),
            StepResult::kOk);
  pool.Stop();
  EXPECT_EQ(stream.Run({&inputs_[in], in}, {&outputs[out], out}),
            StepResult::kOk);
  EXPECT_EQ(outputs, expected_);
  EXPECT_EQ(pool.misses(), 1);
}

TEST_F(PooledStreamTest, ABatchCarriesEachStreamsStateAndResult) {
  WorkerPool pool = WorkerPool::Start({{}}).value();
  StreamBatch batch = model_.NewBatch(2, {2, true, &pool}).value();
  const size_t in = model_.input_size();
  const size_t out = model_.output_size();
  std::vector<float> outputs(2 * out);
  for (size_t step = 0; step < 8; ++step) {
    if (step == 3) pool.Stop();
    // The first stream is silent, and then goes wrong.
    std::vector<float> inputs(in, step < 6 ? 0 : NAN);
    inputs.insert(inputs.end(), &inputs_[step * in], &inputs_[(step + 1) * in]);
    const StepResult result =
        step < 6 ? StepResult::kOk : StepResult::kNotFinite;
    EXPECT_EQ(batch.Step(inputs, absl::MakeSpan(outputs)), result);
    EXPECT_EQ(batch.LastResult(0), result);
    EXPECT_EQ(batch.LastResult(1), StepResult::kOk);
    EXPECT_THAT(absl::MakeConstSpan(outputs).last(out),
                testing::ElementsAreArray(&expected_[step * out], out));
  }
  EXPECT_EQ(pool.misses(), 5);
}

TEST_F(PooledStreamTest, StreamsOnSeveralThreadsShareAPool) {
  const WorkerPool pool = WorkerPool::Start({{}, {}}).value();
  RunOnThreads(3, [&](int tid) {
    Stream stream = model_.NewStream({1 + tid, true, &pool}).value();
    ExpectRightSteps(stream, 0, kSteps);
  });
}

TEST_F(PooledStreamTest, ThePoolAndNotTheCallersCpusBoundsTheThreads) {
  const ScopedOneCpu one_cpu;
  const Model large = LoadAs(RecurrentGraph(256), ElementType::kFloat32);
  const WorkerPool pool = WorkerPool::ForAppThreads(1).value();
  EXPECT_EQ(large.NewStream(8).value().threads(), 1);
  EXPECT_EQ(large.NewStream({8, false, &pool}).value().threads(), 2);
  EXPECT_EQ(model_.NewStream({8, false, &pool}).value().threads(), 1);
  EXPECT_THAT(model_.NewStream({3, true, &pool}),
              FailsWith("3 threads need a pool of 2, not 1"));
}

TEST(CPoolTest, LendsWorkersToAStream) {
  const Graph graph = RecurrentGraph(256);
  const std::vector<uint8_t> file = SerializeModel(graph).value();
  const std::vector<float> input = RandomFloats(7, 1);
  const std::vector<float> expected =
      RunModel(Model::LoadFromMemory(file).value(), input);
  smm_model* model = nullptr;
  ASSERT_EQ(
      smm_model_load_from_memory(file.data(), file.size(), &model, nullptr, 0),
      SMM_OK);

  // Returns the pool's misses after a new stream's first step.
  const auto step = [&](smm_pool* pool) {
    smm_stream* stream = nullptr;
    smm_stream_create_with_pool(model, 2, pool, &stream, nullptr, 0);
    EXPECT_EQ(smm_stream_threads(stream), 2);
    std::vector<float> output(5);
    EXPECT_EQ(smm_stream_step(stream, input.data(), 7, output.data(), 5),
              SMM_OK);
    EXPECT_THAT(output, testing::Pointwise(testing::FloatNear(1e-4), expected));
    smm_stream_destroy(stream);
    return smm_pool_misses(pool);
  };

  smm_pool* pool = nullptr;
  ASSERT_EQ(smm_pool_create(1, &pool, nullptr, 0), SMM_OK);
  EXPECT_EQ(step(pool), 1);
  {
    const BackgroundCall worker([&] { smm_pool_serve(pool); });
    EXPECT_TRUE(worker.Sleeps());
    EXPECT_EQ(step(pool), 1);
    smm_pool_stop(pool);
  }
  smm_pool_destroy(pool);

  const smm_placement anywhere = {-1, 0};
  ASSERT_EQ(smm_pool_start(&anywhere, 1, &pool, nullptr, 0), SMM_OK);
  EXPECT_EQ(step(pool), 0);
  smm_pool_destroy(pool);
  smm_model_destroy(model);
}

TEST(CPoolTest, ReportsBadArgumentsAndAcceptsNull) {
  char message[128] = "";
  smm_pool* pool = nullptr;
  const smm_placement nowhere = {1 << 20, 0};
  EXPECT_EQ(smm_pool_start(&nowhere, 1, &pool, message, sizeof message),
            SMM_INVALID_ARGUMENT);
  EXPECT_THAT(message, testing::HasSubstr("CPU 1048576"));
  EXPECT_EQ(smm_pool_start(&nowhere, SIZE_MAX, &pool, nullptr, 0),
            SMM_INVALID_ARGUMENT);
  EXPECT_EQ(smm_pool_start(nullptr, 1, &pool, nullptr, 0),
            SMM_INVALID_ARGUMENT);
  EXPECT_EQ(smm_pool_create(-1, &pool, nullptr, 0), SMM_INVALID_ARGUMENT);
  EXPECT_EQ(smm_pool_create(1, nullptr, nullptr, 0), SMM_INVALID_ARGUMENT);
  smm_stream* stream = nullptr;
  EXPECT_EQ(
      smm_stream_create_with_pool(nullptr, 2, nullptr, &stream, nullptr, 0),
      SMM_INVALID_ARGUMENT);
  ASSERT_EQ(pool, nullptr);
  smm_pool_serve(pool);
  smm_pool_stop(pool);
  EXPECT_EQ(smm_pool_misses(pool), 0);
  smm_pool_destroy(pool);
}

}  // namespace
}  // namespace sparse_matmul::internal
