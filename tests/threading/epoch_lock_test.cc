#include "threading/epoch_lock.h"

#include <vector>

#include "gtest/gtest.h"
#include "tests/support/generators.h"
#include "tests/support/threads.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::test::BackgroundCall;
using csrblocksparse::test::Random;
using csrblocksparse::test::RandomDelay;
using csrblocksparse::test::RunOnThreads;

TEST(EpochLockTest, MakesEveryWorkersWritesVisibleInEveryEpoch) {
  constexpr int kEpochs = 1000;
  for (const int workers : {1, 2, 5}) {
    EpochLock lock(workers);
    std::vector<int> written[2] = {std::vector<int>(workers),
                                   std::vector<int>(workers)};
    std::vector<int> stale(workers);
    RunOnThreads(workers, [&](int worker) {
      Random random(worker);
      for (int epoch = 1; epoch <= kEpochs; ++epoch) {
        written[epoch % 2][worker] = epoch;
        lock.Produce(worker);
        RandomDelay(random);
        lock.Consume(worker);
        RandomDelay(random);
        for (const int value : written[epoch % 2]) {
          if (value != epoch) ++stale[worker];
        }
      }
    });
    EXPECT_EQ(stale, std::vector<int>(workers));
  }
}

TEST(EpochLockTest, ConsumeDoesNotWaitForPeersToConsume) {
  EpochLock lock(2);
  lock.Produce(0);
  lock.Produce(1);
  EXPECT_FALSE(BackgroundCall([&] { lock.Consume(0); }).Sleeps());
}

TEST(EpochLockTest, AWorkerOneEpochAheadSleepsUntilItsPeerCatchesUp) {
  EpochLock lock(2);
  lock.Produce(1);
  const BackgroundCall ahead([&] {
    for (int epoch = 0; epoch < 2; ++epoch) {
      lock.Produce(0);
      lock.Consume(0);
    }
  });
  lock.Consume(1);
  EXPECT_TRUE(ahead.Sleeps());
  lock.Produce(1);
  lock.Consume(1);
}

}  // namespace
}  // namespace sparse_matmul::internal
