#include "threading/worker_team.h"

#include <set>
#include <vector>

#include "gtest/gtest.h"
#include "sparse_matmul/threading/spin_barrier.h"
#include "tests/support/generators.h"
#include "tests/support/threads.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::test::FallsAsleep;
using csrblocksparse::test::Random;
using csrblocksparse::test::RandomDelay;
using csrblocksparse::test::ScopedOneCpu;
using csrblocksparse::test::ThisThreadId;

// The data is plain memory, which only `Run` orders.
void ExpectEachRunToReachEachWorkerOnce(int workers) {
  int input = 0;
  std::vector<int> totals(workers);
  const auto team = WorkerTeam::Start(workers, [&](int worker) {
                      totals[worker] += input;
                    }).value();
  Random random;
  for (input = 1; input <= 1000; ++input) {
    RandomDelay(random);
    team->Run();
    ASSERT_EQ(totals, std::vector<int>(workers, input * (input + 1) / 2));
  }
}

TEST(WorkerTeamTest, EachRunReachesEachWorkerOnce) {
  for (const int workers : {1, 2, 5}) {
    ExpectEachRunToReachEachWorkerOnce(workers);
  }
}

TEST(WorkerTeamTest, FourWorkersOnOneCpuFinish) {
  const ScopedOneCpu one_cpu;
  ExpectEachRunToReachEachWorkerOnce(4);
}

TEST(WorkerTeamTest, WorkersRunAtOnceAndKeepTheirThreads) {
  csrblocksparse::SpinBarrier barrier(3);
  std::vector<int> ids(3);
  const auto team = WorkerTeam::Start(3, [&](int worker) {
                      ids[worker] = ThisThreadId();
                      barrier.barrier();
                    }).value();
  team->Run();
  const std::vector<int> first_ids = ids;
  team->Run();
  EXPECT_EQ(ids, first_ids);
  EXPECT_EQ(ids[0], ThisThreadId());
  EXPECT_EQ(std::set<int>(ids.begin(), ids.end()).size(), 3U);
}

TEST(WorkerTeamTest, AnIdleWorkerSleepsAndWakesForTheNextRun) {
  int id = 0;
  int runs = 0;
  const auto team = WorkerTeam::Start(2, [&](int worker) {
                      if (worker == 0) return;
                      id = ThisThreadId();
                      ++runs;
                    }).value();
  for (int run = 1; run <= 3; ++run) {
    team->Run();
    EXPECT_EQ(runs, run);
    EXPECT_TRUE(FallsAsleep(id));
  }
}

TEST(WorkerTeamTest, StopsWithoutRunningTheJob) {
  std::vector<int> runs(3);
  EXPECT_TRUE(WorkerTeam::Start(3, [&](int worker) { ++runs[worker]; }).ok());
  EXPECT_EQ(runs, std::vector<int>(3));
}

TEST(WorkerTeamTest, AnotherJobRunsOnTheSameThreadsAndOnlyOnce) {
  std::vector<std::thread::id> usual(3);
  std::vector<std::thread::id> other(3);
  const auto team = WorkerTeam::Start(3, [&](int worker) {
                      usual[worker] = std::this_thread::get_id();
                    }).value();
  EXPECT_TRUE(team->TryRunInstead(
      [&](int worker) { other[worker] = std::this_thread::get_id(); }));
  EXPECT_EQ(usual, std::vector<std::thread::id>(3));
  team->Run();
  EXPECT_EQ(usual, other);
}

TEST(WorkerTeamTest, AnotherJobTakesNoWorkersThatAreAbsentOrAnotherTeams) {
  const auto nothing = [](int /*worker*/) {};
  const WorkerPool empty = WorkerPool::ForAppThreads(1).value();
  EXPECT_FALSE(
      WorkerTeam::Start(2, nothing, &empty).value()->TryRunInstead(nothing));

  const WorkerPool full = WorkerPool::Start({WorkerPlacement()}).value();
  auto playing = WorkerTeam::Start(2, nothing, &full).value();
  const auto next = WorkerTeam::Start(2, nothing, &full).value();
  EXPECT_FALSE(next->TryRunInstead(nothing));
  playing.reset();
  EXPECT_TRUE(next->TryRunInstead(nothing));
  EXPECT_EQ(empty.misses() + full.misses(), 0);
}

}  // namespace
}  // namespace sparse_matmul::internal
