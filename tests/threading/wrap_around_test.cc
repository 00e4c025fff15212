// The locks, with their counters set to just below 2^64. This file is compiled
// with access to private members, since counting that far takes centuries.

#include <cstdint>
#include <functional>
#include <vector>

#include "gtest/gtest.h"
#include "sparse_matmul/internal/wait.h"
#include "sparse_matmul/threading/producer_consumer.h"
#include "sparse_matmul/threading/spin_barrier.h"
#include "tests/support/generators.h"
#include "tests/support/threads.h"
#include "threading/epoch_lock.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::test::BackgroundCall;
using csrblocksparse::test::Random;
using csrblocksparse::test::RandomDelay;
using csrblocksparse::test::RunOnThreads;

constexpr uint64_t kNearTheEnd = UINT64_MAX - 63;

// In each of enough rounds to wrap, every thread writes, calls `meet` and reads
// what the others wrote.
void ExpectNoStaleRead(int threads, const std::function<void(int)>& meet) {
  std::vector<int> written[2] = {std::vector<int>(threads),
                                 std::vector<int>(threads)};
  RunOnThreads(threads, [&](int tid) {
    Random random(tid);
    for (int round = 1; round <= 200; ++round) {
      RandomDelay(random);
      written[round % 2][tid] = round;
      meet(tid);
      EXPECT_EQ(written[round % 2], std::vector<int>(threads, round));
    }
  });
}

TEST(WrapAroundTest, AWaiterSleepsUntilATargetBeyondTheWrap) {
  SpinPolicy policy(1);
  Counter counter;
  counter.Publish(UINT64_MAX);
  const BackgroundCall waiter([&] { counter.WaitFor(0, policy); });
  EXPECT_TRUE(waiter.Sleeps());
  EXPECT_EQ(counter.Increment(), 0U);
  counter.Wake(policy);
  EXPECT_FALSE(waiter.Sleeps());
  EXPECT_FALSE(
      BackgroundCall([&] { counter.WaitFor(UINT64_MAX, policy); }).Sleeps());
}

TEST(WrapAroundTest, SpinBarrier) {
  for (const int threads : {2, 3, 5}) {
    csrblocksparse::SpinBarrier barrier(threads);
    barrier.arrivals_.Publish(kNearTheEnd);
    ExpectNoStaleRead(threads, [&](int) { barrier.barrier(); });
    EXPECT_LT(barrier.arrivals_.value_, kNearTheEnd);
  }
}

TEST(WrapAroundTest, EpochLock) {
  EpochLock lock(3);
  for (auto& worker : lock.workers_) {
    worker.produced.Publish(worker.epoch = kNearTheEnd);
  }
  ExpectNoStaleRead(3, [&](int worker) {
    lock.Produce(worker);
    lock.Consume(worker);
  });
  EXPECT_LT(lock.workers_[0].epoch, kNearTheEnd);
}

TEST(WrapAroundTest, ProducerConsumer) {
  for (const int threads : {2, 3, 5}) {
    csrblocksparse::ProducerConsumer lock(threads, threads);
    for (auto* roster : {&lock.producers_, &lock.consumers_}) {
      roster->seated_.Publish(roster->tickets_ = kNearTheEnd);
    }
    ExpectNoStaleRead(threads, [&](int) {
      lock.produce();
      lock.consume();
    });
    EXPECT_LT(lock.producers_.tickets_, kNearTheEnd);
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
