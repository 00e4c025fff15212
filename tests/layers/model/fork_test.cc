// What has threads, in the child of a fork, which has none of them.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <thread>
#include <vector>

#include "absl/base/config.h"
#include "absl/functional/function_ref.h"
#include "gtest/gtest.h"
#include "layers/model/file/model_file.h"
#include "sparse_matmul/c_api.h"
#include "sparse_matmul/layers/nm_matrix.h"
#include "sparse_matmul/model.h"
#include "sparse_matmul/threading/sharded_array.h"
#include "sparse_matmul/threading/worker_pool.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/allocation_counter.h"

namespace sparse_matmul::internal {
namespace {

using ::csrblocksparse::test::AllocationsOnThisThread;
using Floats = std::vector<float>;

// A sanitizer's runtime, or an emulator, may itself hang or stop if the child
// of a process with threads starts one.
#if defined(ABSL_HAVE_THREAD_SANITIZER) || \
    defined(ABSL_HAVE_ADDRESS_SANITIZER) || !defined(__x86_64__)
constexpr bool kChildMayStartThreads = false;
#else
constexpr bool kChildMayStartThreads = true;
#endif

// Expects a child to get through `body` without a failure. One that hangs is
// killed.
void InChild(absl::FunctionRef<void()> body) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    body();
    std::fflush(stdout);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

// `count` steps, in one call of `Run`, which must not allocate.
Floats RunSteps(const Model& model, Stream& stream, size_t count) {
  const Floats inputs = RandomFloats(count * model.input_size(), count);
  Floats outputs(count * model.output_size());
  const int64_t allocations = AllocationsOnThisThread();
  EXPECT_EQ(stream.Run(inputs, absl::MakeSpan(outputs)), StepResult::kOk);
  EXPECT_EQ(AllocationsOnThisThread(), allocations);
  return outputs;
}

// In fixed16, whose results are the same on any number of threads.
class ForkTest : public testing::Test {
 protected:
  void ExpectSameSteps(Stream& stream) {
    for (const size_t count : {1, 11}) {
      EXPECT_EQ(RunSteps(model_, stream, count),
                RunSteps(model_, lone_, count));
    }
  }

  const Model model_ = LoadAs(RecurrentGraph(24), ElementType::kFixed16);
  Stream lone_ = model_.NewStream().value();
};

TEST_F(ForkTest, AStreamCarriesOnInParentChildAndGrandchild) {
  std::optional<Stream> stream = model_.NewStream({3, true}).value();
  ExpectSameSteps(*stream);
  InChild([&] {
    ExpectSameSteps(*stream);
    InChild([&] { ExpectSameSteps(*stream); });
    Floats output(model_.output_size());
    EXPECT_EQ(
        stream->Step(Floats(model_.input_size(), NAN), absl::MakeSpan(output)),
        StepResult::kNotFinite);
    stream->Reset();
    lone_.Reset();
    ExpectSameSteps(*stream);
    stream.reset();
  });
  ExpectSameSteps(*stream);
}

TEST_F(ForkTest, AnyGraphGivesTheBitsOfOneThread) {
  constexpr size_t kStreams = 11;  // More than share one pass.
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    const Model model = LoadAs(RandomGraph(seed), ElementType::kFixed16);
    const StreamOptions options = {2 + static_cast<int>(seed % 3), true};
    Stream stream = model.NewStream(options).value();
    Stream lone = model.NewStream().value();
    StreamBatch batch = model.NewBatch(kStreams, options).value();
    StreamBatch lone_batch = model.NewBatch(kStreams).value();
    const auto step = [&](StreamBatch& which, unsigned number) {
      Floats outputs(kStreams * model.output_size());
      EXPECT_EQ(which.Step(RandomFloats(kStreams * model.input_size(), number),
                           absl::MakeSpan(outputs)),
                StepResult::kOk);
      return outputs;
    };
    const auto compare = [&] {
      EXPECT_EQ(RunSteps(model, stream, 10), RunSteps(model, lone, 10));
      for (unsigned number = 0; number < 3; ++number)
        EXPECT_EQ(step(batch, number), step(lone_batch, number));
    };
    compare();
    InChild(compare);
  }
}

TEST_F(ForkTest, APoolThatHadWorkersActsAsStopped) {
  std::optional<WorkerPool> pool = WorkerPool::Start({{}, {}}).value();
  std::optional<Stream> stream = model_.NewStream({3, true, &*pool}).value();
  const ShardedArray array =
      ShardedArray::Identity(*pool, {0, 1, 2}, DType::kInt32).value();
  ExpectSameSteps(*stream);
  InChild([&] {
    ExpectSameSteps(*stream);
    EXPECT_EQ(pool->misses(), 2);
    EXPECT_TRUE(absl::IsUnavailable(array.ForEach([](int /*shard*/) {})));
    pool->Serve();
    stream = model_.NewStream({2, true, &*pool}).value();
    pool.reset();
    lone_.Reset();
    ExpectSameSteps(*stream);
    stream.reset();
  });
  ExpectSameSteps(*stream);
  EXPECT_EQ(pool->misses(), 0);
}

TEST_F(ForkTest, APoolThatHadNoWorkersTakesTheChilds) {
  if (!kChildMayStartThreads) GTEST_SKIP() << "The child starts threads";
  WorkerPool pool = WorkerPool::ForAppThreads(1).value();
  Stream stream = model_.NewStream({2, true, &pool}).value();
  InChild([&] {
    std::thread worker([&] { pool.Serve(); });
    while (!ShardedArray::Identity(pool, {1}, DType::kInt32).ok())
      std::this_thread::yield();
    ExpectSameSteps(stream);
    EXPECT_EQ(pool.misses(), 0);
    pool.Stop();
    worker.join();
  });
}

TEST_F(ForkTest, DestroyingOldThreadsLeavesNewOnesAlone) {
  if (!kChildMayStartThreads) GTEST_SKIP() << "The child starts threads";
  std::optional<Stream> old = model_.NewStream({3, true}).value();
  InChild([&] {
    Stream fresh = model_.NewStream({3, true}).value();
    old.reset();
    ExpectSameSteps(fresh);
  });
}

TEST_F(ForkTest, AModelMakesStreamsThoughAnotherThreadWasMakingOne) {
  if (!kChildMayStartThreads) GTEST_SKIP() << "A thread allocates meanwhile";
  std::atomic<bool> done{false};
  std::thread packer([&] {
    // Only the latest plan is kept, so each of these is packed anew.
    for (int i = 0; !done; ++i)
      EXPECT_TRUE(model_.NewBatch(2, {2 + i % 2, true}).ok());
  });
  for (int i = 0; i < 20; ++i) {
    InChild([&] {
      Stream stream = model_.NewStream().value();
      ExpectSameSteps(stream);
    });
  }
  done = true;
  packer.join();
}

TEST_F(ForkTest, ACStreamWithALargeModelCarriesOn) {
  const std::vector<uint8_t> file =
      SerializeModel(Encoded(RecurrentGraph(256), ElementType::kFixed16))
          .value();
  smm_model* model = nullptr;
  smm_stream* streams[2] = {};
  smm_model_load_from_memory(file.data(), file.size(), &model, nullptr, 0);
  for (int i = 0; i < 2; ++i)
    ASSERT_EQ(smm_stream_create(model, i + 1, &streams[i], nullptr, 0), SMM_OK);
  const auto compare_and_destroy = [&] {
    const Floats input = RandomFloats(7, 1);
    Floats outputs[2] = {Floats(5), Floats(5)};
    for (int i = 0; i < 2; ++i) {
      EXPECT_EQ(
          smm_stream_step(streams[i], input.data(), 7, outputs[i].data(), 5),
          SMM_OK);
      smm_stream_destroy(streams[i]);
    }
    EXPECT_EQ(outputs[0], outputs[1]);
    smm_model_destroy(model);
  };
  InChild(compare_and_destroy);
  compare_and_destroy();
}

TEST_F(ForkTest, AnNmMatrixCarriesOn) {
  constexpr int64_t kRows = 200;
  const std::vector<int8_t> values(kRows * 8, 3);
  const std::vector<uint16_t> metadata(kRows, 0x4444);
  NmMatrixOptions options;
  options.threads = 2;
  options.exact_threads = true;
  std::optional<NmMatrix> matrix =
      NmMatrix::Create({values.data(), {kRows, 8}},
                       {metadata.data(), {kRows, 1}}, options)
          .value();
  InChild([&] {
    const std::vector<int8_t> input(16, 2);
    Floats output(kRows);
    EXPECT_TRUE(
        matrix->Multiply({input.data(), {16}}, {output.data(), {kRows}}).ok());
    EXPECT_EQ(output, Floats(kRows, 8 * 3 * 2));
    matrix.reset();
  });
}

}  // namespace
}  // namespace sparse_matmul::internal
