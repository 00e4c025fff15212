#include "sparse_matmul/threading/spin_barrier.h"

#include <memory>
#include <thread>
#include <vector>

#include "gtest/gtest.h"
#include "tests/support/generators.h"
#include "tests/support/threads.h"

namespace csrblocksparse::test {
namespace {

// Each thread writes plain memory, and reads its peers' after the barrier.
// Returns how many of those reads were stale, by thread.
std::vector<int> StaleReads(int threads) {
  constexpr int kRounds = 1000;
  std::vector<int> written[2] = {std::vector<int>(threads),
                                 std::vector<int>(threads)};
  std::vector<int> stale(threads);
  LaunchOnThreadsWithBarrier(threads, [&](SpinBarrier* barrier, int tid) {
    Random random(tid);
    for (int round = 1; round <= kRounds; ++round) {
      RandomDelay(random);
      written[round % 2][tid] = round;
      barrier->barrier();
      for (const int value : written[round % 2]) {
        if (value != round) ++stale[tid];
      }
    }
  });
  return stale;
}

TEST(SpinBarrierTest, MakesEveryThreadsWritesVisibleInEveryRound) {
  for (const int threads : {2, 3, 7}) {
    EXPECT_EQ(StaleReads(threads), std::vector<int>(threads));
  }
}

TEST(SpinBarrierTest, FourThreadsOnOneCpuFinish) {
  const ScopedOneCpu one_cpu;
  EXPECT_EQ(StaleReads(4), std::vector<int>(4));
}

TEST(SpinBarrierTest, NeverBlocksWithFewerThanTwoThreads) {
  for (const int threads : {0, 1}) {
    SpinBarrier barrier(threads);
    EXPECT_FALSE(BackgroundCall([&] { barrier.barrier(); }).Sleeps());
  }
}

TEST(SpinBarrierTest, EarlyThreadsSleepUntilTheLastArrives) {
  SpinBarrier barrier(3);
  const BackgroundCall first([&] { barrier.barrier(); });
  const BackgroundCall second([&] { barrier.barrier(); });
  EXPECT_TRUE(first.Sleeps());
  EXPECT_TRUE(second.Sleeps());
  barrier.barrier();
}

TEST(LaunchOnThreadsTest, SharesItsArgumentsAndRunsTidZeroOnTheCaller) {
  std::vector<std::thread::id> ids(3);
  const auto uncopyable = std::make_unique<int>(0);
  LaunchOnThreadsWithBarrier(
      3,
      [](SpinBarrier* barrier, int tid, std::vector<std::thread::id>& out,
         const std::unique_ptr<int>& /*unused*/) {
        out[tid] = std::this_thread::get_id();
        barrier->barrier();
      },
      ids, uncopyable);
  EXPECT_EQ(ids[0], std::this_thread::get_id());
  EXPECT_TRUE(ids[0] != ids[1] && ids[1] != ids[2] && ids[2] != ids[0]);
}

}  // namespace
}  // namespace csrblocksparse::test
