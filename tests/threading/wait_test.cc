#include "sparse_matmul/internal/wait.h"

#include <cstdint>

#include "gtest/gtest.h"
#include "numerics/platform/platform.h"
#include "tests/support/generators.h"
#include "tests/support/threads.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::test::BackgroundCall;
using csrblocksparse::test::Random;
using csrblocksparse::test::RandomDelay;
using csrblocksparse::test::RunOnThreads;
using csrblocksparse::test::ScopedOneCpu;

TEST(CounterTest, AWaitForAValueAlreadyPassedReturns) {
  SpinPolicy policy(1);
  Counter counter;
  EXPECT_EQ(counter.Increment(), 1U);
  EXPECT_EQ(counter.Increment(), 2U);
  EXPECT_FALSE(BackgroundCall([&] { counter.WaitFor(1, policy); }).Sleeps());
}

TEST(CounterTest, EachWaiterSleepsUntilItsOwnTarget) {
  SpinPolicy policy(1);
  Counter counter;
  const BackgroundCall first([&] { counter.WaitFor(1, policy); });
  const BackgroundCall second([&] { counter.WaitFor(2, policy); });
  EXPECT_TRUE(first.Sleeps());
  EXPECT_TRUE(second.Sleeps());
  counter.Increment();
  counter.Wake(policy);
  EXPECT_FALSE(first.Sleeps());
  EXPECT_TRUE(second.Sleeps());
  counter.Publish(2);
  counter.WakeAfterPublish(policy);
}

TEST(CounterTest, CountsPast32Bits) {
  constexpr uint64_t kLarge = uint64_t{1} << 32;
  SpinPolicy policy(1);
  Counter counter;
  counter.Publish(kLarge - 1);
  const BackgroundCall waiter([&] { counter.WaitFor(kLarge, policy); });
  EXPECT_TRUE(waiter.Sleeps());
  EXPECT_EQ(counter.Increment(), kLarge);
  counter.Wake(policy);
}

// A lost wake-up hangs this test.
TEST(CounterTest, NoWakeUpIsLostWhenEveryWaitSleeps) {
  constexpr int kTurns = 6000;
  SpinPolicy policy(AvailableCpus() + 1);
  Counter done[2];
  int turns = 0;
  RunOnThreads(2, [&](int tid) {
    Random random(tid);
    for (int turn = tid; turn < kTurns; turn += 2) {
      done[1 - tid].WaitFor(turn, policy);
      ++turns;
      RandomDelay(random);
      done[tid].Publish(turn + 1);
      done[tid].WakeAfterPublish(policy);
    }
  });
  EXPECT_EQ(turns, kTurns);
}

TEST(SpinPolicyTest, SpinsOnlyWithACpuForEachThread) {
  SpinPolicy enough(AvailableCpus());
  SpinPolicy too_few(AvailableCpus() + 1);
  enough.NoteSleep();
  too_few.NoteSleep();
  EXPECT_TRUE(enough.should_spin());
  EXPECT_FALSE(too_few.should_spin());
}

TEST(SpinPolicyTest, FourWorkersOnOneCpuStopSpinningAtTheFirstSleep) {
  SpinPolicy policy(4);
  Counter counter;
  const ScopedOneCpu one_cpu;
  const BackgroundCall waiter([&] { counter.WaitFor(1, policy); });
  EXPECT_TRUE(waiter.Sleeps());
  EXPECT_FALSE(policy.should_spin());
  counter.Increment();
  counter.Wake(policy);
}

TEST(SpinPolicyTest, ThreadsPinnedToDifferentCpusSpin) {
  if (AvailableCpus() < 2) GTEST_SKIP() << "Needs two CPUs";
  SpinPolicy policy(2);
  for (const int cpu : {0, 1}) {
    const ScopedOneCpu pin(cpu);
    EXPECT_EQ(AvailableCpus(), 1);
    policy.NoteSleep();
    EXPECT_EQ(policy.should_spin(), cpu == 1);
  }
}

TEST(SpinPolicyTest, ThreadsThatShareACpuStopSpinningUntilTheyPart) {
  if (AvailableCpus() < 2) GTEST_SKIP() << "Needs two CPUs";
  SpinPolicy policy(2);
  const auto hand_over = [&](int sleepers_cpu, int wakers_cpu) {
    {
      const ScopedOneCpu pin(sleepers_cpu);
      policy.NoteSleep();
    }
    const ScopedOneCpu pin(wakers_cpu);
    policy.NoteWake();
    return policy.should_spin();
  };
  EXPECT_TRUE(hand_over(0, 1));
  EXPECT_FALSE(hand_over(1, 1));
  EXPECT_TRUE(hand_over(1, 0));
}

}  // namespace
}  // namespace sparse_matmul::internal
