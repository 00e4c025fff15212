// What a real-time thread may call never reaches the heap, on any worker and
// not even the first time. On one thread it never reaches the kernel either.

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <iterator>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "sparse_matmul/c_api.h"
#include "sparse_matmul/model.h"
#include "sparse_matmul/sparse_matmul.h"
#include "sparse_matmul/threading/worker_pool.h"
#include "tests/layers/model/test_models.h"
#include "tests/promises/heap_calls.h"
#include "tests/support/captured_log.h"
#include "tests/support/isas.h"

namespace sparse_matmul::internal {
namespace {

// Real-time calls on objects that are made and unused. Returns whether each
// gave the result that it should.
using Calls = std::function<bool()>;

// Both are more than the kernels take at once.
constexpr size_t kSteps = 11;
constexpr int kStreams = 9;

struct Buffers {
  Buffers(size_t in, size_t out, size_t state_size)
      : inputs(kSteps * in, 0.25F),
        nans(in, NAN),
        outputs(kSteps * out),
        state(state_size) {}

  std::vector<float> inputs, nans, outputs, state;
};

Calls StreamCalls(const Model& model, const StreamOptions& options) {
  const size_t in = model.input_size();
  const size_t out = model.output_size();
  auto stream = std::make_shared<Stream>(model.NewStream(options).value());
  auto batch =
      std::make_shared<StreamBatch>(model.NewBatch(kStreams, options).value());
  return [=, b = Buffers(in, out, model.state_size())]() mutable {
    constexpr StepResult kOk = StepResult::kOk;
    const absl::Span<float> output(b.outputs.data(), out);
    const absl::Span<float> state = absl::MakeSpan(b.state);
    const bool right =
        stream->Step({b.inputs.data(), in}, output) == kOk &&
        stream->Run(b.inputs, absl::MakeSpan(b.outputs)) == kOk &&
        stream->SaveState(state) == kOk &&
        stream->Step({}, {}) == StepResult::kWrongSize &&
        stream->Step(b.nans, output) == StepResult::kNotFinite &&
        stream->RestoreState(state) == kOk &&
        batch->Step({b.inputs.data(), kStreams * in},
                    {b.outputs.data(), kStreams * out}) == kOk &&
        batch->LastResult(1) == kOk && batch->SaveState(1, state) == kOk &&
        batch->RestoreState(2, state) == kOk && batch->Reset(3) == kOk;
    stream->Reset();
    return right;
  };
}

Calls CApiCalls(const std::string& path, int threads) {
  smm_model* model = nullptr;
  smm_stream* made = nullptr;
  EXPECT_EQ(smm_model_load(path.c_str(), &model, nullptr, 0), SMM_OK);
  EXPECT_EQ(smm_stream_create(model, threads, &made, nullptr, 0), SMM_OK);
  const std::shared_ptr<smm_stream> stream(made, smm_stream_destroy);
  smm_batch* made_batch = nullptr;
  EXPECT_EQ(smm_batch_create(model, kStreams, threads, nullptr, &made_batch,
                             nullptr, 0),
            SMM_OK);
  const std::shared_ptr<smm_batch> batch(made_batch, smm_batch_destroy);
  const size_t in = smm_model_input_size(model);
  const size_t out = smm_model_output_size(model);
  const size_t saved = smm_model_state_size(model);
  smm_model_destroy(model);
  return [=, b = Buffers(in, out, saved)]() mutable {
    smm_stream* const s = stream.get();
    float* const y = b.outputs.data();
    return smm_stream_step(s, b.inputs.data(), in, y, out) == SMM_OK &&
           smm_stream_run(s, b.inputs.data(), kSteps * in, y, kSteps * out) ==
               SMM_OK &&
           smm_stream_save_state(s, b.state.data(), saved) == SMM_OK &&
           smm_stream_step(s, nullptr, in, y, out) == SMM_INVALID_ARGUMENT &&
           smm_stream_step(s, b.nans.data(), in, y, out) == SMM_NOT_FINITE &&
           smm_stream_restore_state(s, b.state.data(), saved) == SMM_OK &&
           smm_stream_reset(s) == SMM_OK &&
           smm_batch_step(batch.get(), b.inputs.data(), kStreams * in, y,
                          kStreams * out) == SMM_OK &&
           smm_batch_last_result(batch.get(), 1) == SMM_OK &&
           smm_batch_save_state(batch.get(), 1, b.state.data(), saved) ==
               SMM_OK &&
           smm_batch_restore_state(batch.get(), 2, b.state.data(), saved) ==
               SMM_OK &&
           smm_batch_reset(batch.get(), 3) == SMM_OK;
  };
}

Calls LayerCalls() {
  using Vector = csrblocksparse::CacheAlignedVector<float>;
  auto layer = csrblocksparse::CreateConstantLayer<float, float>(64, 64, -1);
  return [layer, input = Vector(64), output = Vector(64)]() mutable {
    layer.SpMM_bias(input, &output);
    return output[0] == 1;
  };
}

// The kept files hold every operation, function and type. The random graphs
// reach the ways in which the planner fuses and shares them.
void ForEachSubject(int threads,
                    const std::function<void(const Calls&)>& check) {
  const StreamOptions options = {threads, /*exact_threads=*/true};
  csrblocksparse::test::ForEachIsa([&] {
    for (const auto& file : std::filesystem::directory_iterator(TESTDATA_DIR)) {
      if (file.path().extension() != ".smm") continue;
      SCOPED_TRACE(file.path());
      check(StreamCalls(Model::Load(file.path()).value(), options));
      check(CApiCalls(file.path(), threads));
    }
    unsigned seed = 0;
    for (const ElementType type :
         {ElementType::kFloat32, ElementType::kBfloat16, ElementType::kFloat16,
          ElementType::kFixed16, ElementType::kInt8x16, ElementType::kInt8}) {
      SCOPED_TRACE(NameOf(type));
      check(StreamCalls(LoadAs(RecurrentGraph(40), type), options));
      for (int i = 0; i < 3; ++i) {
        check(StreamCalls(LoadAs(RandomGraph(seed++), type), options));
      }
    }
    check(LayerCalls());
  });
}

TEST(RealTimeTest, TheHeapIsWatchedOnEveryThread) {
  int64_t seen = 0;
  std::thread([&] {
    const int64_t before = HeapCalls();
    void* volatile plain = std::malloc(1);
    void* volatile aligned = operator new (1, std::align_val_t{256});
    std::free(plain);
    operator delete (aligned, std::align_val_t{256});
    seen = HeapCalls() - before;
  }).join();
  EXPECT_EQ(seen, 4);
}

TEST(RealTimeTest, NoWorkerAllocatesOrFrees) {
  for (const int threads : {1, 2, 3}) {
    ForEachSubject(threads, [&](const Calls& calls) {
      const int64_t before = HeapCalls();
      const bool right = calls();
      EXPECT_EQ(HeapCalls(), before) << threads << " threads";
      EXPECT_TRUE(right);
    });
  }
}

TEST(RealTimeTest, NorDoBorrowedWorkersOrTheirAbsence) {
  const Model model = LoadAs(RecurrentGraph(40), ElementType::kFixed16);
  const WorkerPool full = WorkerPool::Start({{}, {}}).value();
  const WorkerPool empty = WorkerPool::ForAppThreads(2).value();
  for (const WorkerPool* pool : {&full, &empty}) {
    const Calls calls = StreamCalls(model, {3, /*exact_threads=*/true, pool});
    const int64_t before = HeapCalls();
    const bool right = calls();
    EXPECT_EQ(HeapCalls(), before);
    EXPECT_TRUE(right);
  }
  EXPECT_EQ(full.misses(), 0);
  EXPECT_GT(empty.misses(), 0);
}

TEST(RealTimeTest, NorDoesPrintingOrMappingWhileAllIsRecorded) {
  const WorkerPool pool = WorkerPool::Start({{}, {}}).value();
  const ShardedArray rows =
      ShardedArray::Identity(pool, {2, 0, 1}, DType::kFloat32).value();
  const Calls stream =
      StreamCalls(LoadAs(RecurrentGraph(40), ElementType::kFixed16), {2, true});
  const Calls layer = LayerCalls();
  DebugOptions options;
  options.span_sink = [](const DebugSpan& /*span*/) {};
  options.report_saturation = true;
  CapturedLog log(options);

  const int64_t before = HeapCalls();
  const bool right =
      stream() && layer() &&
      rows.ForEach([&](int shard) {
            for (int i = 0; i < 10'000; ++i)
              DebugPrint("{} {} {}", "row", i, rows.shard(shard));
          })
          .ok();
  EXPECT_EQ(HeapCalls(), before);
  EXPECT_TRUE(right);
  EXPECT_GT(log.Lines().size(), 1000);
  EXPECT_GT(log.dropped(), 0);
}

TEST(RealTimeTest, NorDoesAThreadsFirstPrintInAPlugIn) {
  void* const plugin = dlopen(PRINTING_PLUGIN, RTLD_NOW);
  ASSERT_NE(plugin, nullptr) << dlerror();
  using Host = void (*)(void (*print)());
  const Host host = [](void (*print)()) {
    std::thread([print] {
      const int64_t before = HeapCalls();
      print();
      EXPECT_EQ(HeapCalls(), before);
    }).join();
  };
  EXPECT_EQ(reinterpret_cast<int64_t (*)(Host)>(
                dlsym(plugin, "LinesPrintedBy"))(host),
            1);
}

int64_t PageFaults(int who) {
  rusage usage{};
  getrusage(who, &usage);
  return usage.ru_minflt;
}

TEST(RealTimeTest, WorkersTouchTheirMemoryBeforeTheFirstStep) {
  // Each of two workers fills this many pages, of its own, in a step.
  constexpr int kPages = 512;
  const int size = kPages * getpagesize() / static_cast<int>(sizeof(float));
  GraphBuilder builder;
  const int wide = builder.AddGather("wide", {builder.AddInput("in", 1)},
                                     std::vector<int32_t>(size));
  const int mean = builder.AddReduce("mean", Reduction::kMean, wide, 8);
  builder.AddOutput("out", builder.AddLinear("product",
                                             MakeLinear(RandomFloats(1024, 0),
                                                        RandomFloats(128, 0)),
                                             mean));
  const Model model =
      LoadAs(std::move(builder).Finish().value(), ElementType::kFloat32);
  const std::vector<float> input = {1};
  std::vector<float> output(128);

  // Returns the faults that other threads took while it was being made.
  const auto make_and_step = [&](const WorkerPool* pool, auto then) {
    const int64_t others = PageFaults(RUSAGE_SELF) - PageFaults(RUSAGE_THREAD);
    Stream stream = model.NewStream({2, true, pool}).value();
    const int64_t made = PageFaults(RUSAGE_SELF) - PageFaults(RUSAGE_THREAD);
    then();
    const int64_t before = PageFaults(RUSAGE_SELF);
    EXPECT_EQ(stream.Step(input, absl::MakeSpan(output)), StepResult::kOk);
    EXPECT_LT(PageFaults(RUSAGE_SELF) - before, kPages / 2);
    return made - others;
  };
  const auto nothing = [] {};
  EXPECT_GE(make_and_step(nullptr, nothing), 2 * kPages);
  const WorkerPool started = WorkerPool::Start({WorkerPlacement()}).value();
  EXPECT_GE(make_and_step(&started, nothing), 2 * kPages);

  WorkerPool late = WorkerPool::ForAppThreads(1).value();
  std::thread worker;
  make_and_step(&late, [&] {
    worker = std::thread([&] { late.Serve(); });
    while (!ShardedArray::Identity(late, {1}, DType::kInt32).ok())
      std::this_thread::yield();
  });
  EXPECT_EQ(late.misses(), 0);
  late.Stop();
  worker.join();
}

constexpr int kNoFilter = 2;

// The wait status of a child that makes `calls`, and that the kernel kills at
// any system call but the one that ends it.
int StatusWithoutSystemCalls(const Calls& calls) {
  const pid_t child = fork();
  if (child == 0) {
    sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    const sock_fprog program = {std::size(rules), rules};
    prctl(PR_SET_DUMPABLE, 0);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
      _exit(kNoFilter);
    }
    _exit(calls() ? 0 : 1);
  }
  int status = -1;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  return status;
}

TEST(RealTimeTest, OneThreadMakesNoSystemCall) {
  const int control = StatusWithoutSystemCalls([] { return getppid() > 0; });
  if (testing::ExitedWithCode(kNoFilter)(control)) {
    GTEST_SKIP() << "This kernel or emulator has no seccomp filters";
  }
  ASSERT_PRED1(testing::KilledBySignal(SIGSYS), control);
  ForEachSubject(1, [](const Calls& calls) {
    EXPECT_PRED1(testing::ExitedWithCode(0), StatusWithoutSystemCalls(calls));
  });
  const CapturedLog log;
  const Calls print = [] {
    DebugPrint("x[0] == {}", 42);
    return true;
  };
  EXPECT_PRED1(testing::ExitedWithCode(0), StatusWithoutSystemCalls(print));
}

}  // namespace
}  // namespace sparse_matmul::internal
