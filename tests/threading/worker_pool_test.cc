#include "sparse_matmul/threading/worker_pool.h"

#ifdef __linux__
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "numerics/platform/platform.h"
#include "sparse_matmul/c_api.h"
#include "tests/support/generators.h"
#include "tests/support/status_matchers.h"
#include "tests/support/threads.h"
#include "threading/worker_team.h"

namespace sparse_matmul::internal {
namespace {

using ::csrblocksparse::test::BackgroundCall;
using ::csrblocksparse::test::FallsAsleep;
using ::csrblocksparse::test::Random;
using ::csrblocksparse::test::RandomDelay;
using ::csrblocksparse::test::RunOnThreads;
using ::csrblocksparse::test::ScopedOneCpu;
using ::csrblocksparse::test::ThisThreadId;
using ::testing::ElementsAre;

bool TryRun(WorkerTeam& team) {
  const WorkerTeam::Turn turn(team);
  if (turn.has_workers()) team.Run();
  return turn.has_workers();
}

// The thread of each worker in one run, or zeros if there can be no run.
std::vector<int> ThreadsOfARun(const WorkerPool& pool, int workers) {
  std::vector<int> ids(workers);
  const auto job = [&](int worker) { ids[worker] = ThisThreadId(); };
  TryRun(*WorkerTeam::Start(workers, job, &pool).value());
  return ids;
}

TEST(WorkerPoolTest, LendsTheAppsThreadsOnceEnoughHaveArrived) {
  WorkerPool pool = WorkerPool::ForAppThreads(2).value();
  EXPECT_THAT(ThreadsOfARun(pool, 2), ElementsAre(0, 0));

  std::atomic<int> ids[2] = {};
  const auto serve = [&](int i) {
    ids[i] = ThisThreadId();
    pool.Serve();
  };
  const BackgroundCall first([&] { serve(0); });
  EXPECT_TRUE(first.Sleeps());
  EXPECT_THAT(ThreadsOfARun(pool, 2),
              ElementsAre(ThisThreadId(), ids[0].load()));
  EXPECT_THAT(ThreadsOfARun(pool, 3), ElementsAre(0, 0, 0));

  const BackgroundCall late([&] { serve(1); });
  EXPECT_TRUE(late.Sleeps());
  EXPECT_THAT(ThreadsOfARun(pool, 3),
              ElementsAre(ThisThreadId(), ids[0].load(), ids[1].load()));
  EXPECT_EQ(pool.misses(), 2);

  pool.Serve();  // It is full.
  pool.Stop();
}

TEST(WorkerPoolTest, IdleWorkersSleepAndWakeForTheNextRun) {
  const WorkerPool pool = WorkerPool::Start({{}}).value();
  for (int run = 0; run < 3; ++run) {
    const int id = ThreadsOfARun(pool, 2)[1];
    ASSERT_NE(id, 0);
    EXPECT_TRUE(FallsAsleep(id));
  }
}

TEST(WorkerPoolTest, AThreadThatComesAfterTheStopReturns) {
  WorkerPool pool = WorkerPool::ForAppThreads(1).value();
  pool.Stop();
  pool.Stop();
  pool.Serve();
  EXPECT_THAT(ThreadsOfARun(pool, 2), ElementsAre(0, 0));
}

TEST(WorkerPoolTest, AStopLetsTheTurnFinish) {
  WorkerPool pool = WorkerPool::Start({{}}).value();
  std::vector<int> runs(2);
  const auto team = WorkerTeam::Start(
                        2, [&](int worker) { ++runs[worker]; }, &pool)
                        .value();
  {
    const WorkerTeam::Turn turn(*team);
    ASSERT_TRUE(turn.has_workers());
    EXPECT_FALSE(TryRun(*team));
    pool.Stop();
    team->Run();
  }
  EXPECT_FALSE(TryRun(*team));
  EXPECT_THAT(runs, ElementsAre(1, 1));
}

TEST(WorkerPoolTest, DestructionSendsTheAppsThreadsHomeThoughATeamLives) {
  std::optional<WorkerPool> pool = WorkerPool::ForAppThreads(2).value();
  const auto team = WorkerTeam::Start(
                        2, [](int) {}, &*pool)
                        .value();
  const BackgroundCall serving([&] { pool->Serve(); });
  while (!TryRun(*team)) std::this_thread::yield();
  pool.reset();
  EXPECT_FALSE(TryRun(*team));
}

// Two borrowers, two workers that come when they like, and a stop at any time.
// The counts are plain memory, which only the pool orders.
TEST(WorkerPoolTest, EveryRunIsWholeWhateverRacesWithIt) {
  for (int round = 0; round < 50; ++round) {
    WorkerPool pool = WorkerPool::ForAppThreads(2).value();
    RunOnThreads(4, [&](int tid) {
      Random random(4 * round + tid);
      RandomDelay(random);
      if (tid >= 2) return pool.Serve();
      std::vector<int> counts(2 + tid);
      const auto job = [&](int worker) { ++counts[worker]; };
      const auto team = WorkerTeam::Start(2 + tid, job, &pool).value();
      int runs = 0;
      // The first borrower stops the pool under the second.
      while (tid == 0 ? runs < round : pool.misses() < 200) {
        if (TryRun(*team)) {
          ++runs;
        } else {
          std::this_thread::yield();
        }
        EXPECT_EQ(counts, std::vector<int>(2 + tid, runs));
        RandomDelay(random);
      }
      if (tid == 0) pool.Stop();
    });
  }
}

TEST(WorkerPoolTest, PinsItsThreads) {
  const int cpu = CurrentCpu();
  const WorkerPool pool = WorkerPool::Start({{cpu}}).value();
  std::vector<CpuSet> cpus(2);
  const auto job = [&](int worker) { cpus[worker] = CpusOfThisThread(); };
  ASSERT_TRUE(TryRun(*WorkerTeam::Start(2, job, &pool).value()));
  CpuSet one{};
  one[cpu / 64] = uint64_t{1} << cpu % 64;
  EXPECT_EQ(cpus[1], one);
}

#ifdef __linux__
TEST(WorkerPoolTest, PrioritisesItsThreads) {
  const absl::StatusOr<WorkerPool> pool = WorkerPool::Start({{-1, 7}, {}});
  if (absl::IsPermissionDenied(pool.status())) GTEST_SKIP() << pool.status();
  const std::vector<int> ids = ThreadsOfARun(pool.value(), 3);
  // musl's wrappers of these calls always fail.
  sched_param parameters{};
  ASSERT_EQ(syscall(SYS_sched_getparam, ids[1], &parameters), 0);
  EXPECT_EQ(parameters.sched_priority, 7);
  EXPECT_EQ(syscall(SYS_sched_getscheduler, ids[1]), SCHED_FIFO);
  EXPECT_EQ(syscall(SYS_sched_getscheduler, ids[2]),
            syscall(SYS_sched_getscheduler, 0));
}

// Gives up the right to real-time priorities, and so needs a process of its
// own.
[[noreturn]] void AskForAPriorityWithoutPermission() {
  constexpr uid_t kNobody = 65534;
  const rlimit none{};
  if (setrlimit(RLIMIT_RTPRIO, &none) != 0 ||
      (geteuid() == 0 && setuid(kNobody) != 0)) {
    std::perror("cannot give up the right");
  }
  const smm_placement placement = {-1, 7};
  smm_pool* pool = nullptr;
  std::cerr << WorkerPool::Start({{-1, 7}}).status();
  std::_Exit(smm_pool_start(&placement, 1, &pool, nullptr, 0));
}

TEST(WorkerPoolDeathTest, ReportsAPriorityThatIsNotPermitted) {
  EXPECT_EXIT(AskForAPriorityWithoutPermission(),
              testing::ExitedWithCode(SMM_OUT_OF_RESOURCES),
              "PERMISSION_DENIED: .*priority 7.*CAP_SYS_NICE");
}
#endif

TEST(WorkerPoolTest, RefusesWhatCannotBe) {
  EXPECT_THAT(WorkerPool::ForAppThreads(-1), FailsWith("0 to 1023 workers"));
  EXPECT_THAT(WorkerPool::Start(std::vector<WorkerPlacement>(1024)),
              FailsWith("not 1024"));
  EXPECT_THAT(WorkerPool::Start({{}, {1 << 20}}), FailsWith("to CPU 1048576"));
  EXPECT_THAT(WorkerPool::Start({{-2}}), FailsWith("to CPU -2"));
  EXPECT_THAT(WorkerPool::Start({{-1, 100}}), FailsWith("priority 100"));
}

TEST(DefaultThreadsTest, RespectsTheAffinityMask) {
  const ScopedOneCpu one_cpu;
  EXPECT_EQ(DefaultThreads(), 1);
  EXPECT_EQ(smm_default_threads(), 1);
}

}  // namespace
}  // namespace sparse_matmul::internal
