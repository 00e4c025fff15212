// The waiting that Apple's systems use, on this system's semaphores.

#include "numerics/platform/sleepers.h"

#include <semaphore.h>

#include <atomic>
#include <cstdint>

#include "gtest/gtest.h"
#include "tests/support/generators.h"
#include "tests/support/threads.h"

namespace sparse_matmul::internal {
namespace {

namespace test = csrblocksparse::test;

class PosixSemaphore {
 public:
  PosixSemaphore() { sem_init(&semaphore_, 0, 0); }
  PosixSemaphore(const PosixSemaphore&) = delete;
  PosixSemaphore& operator=(const PosixSemaphore&) = delete;
  ~PosixSemaphore() { sem_destroy(&semaphore_); }

  void Prepare() {}
  void Wait() { sem_wait(&semaphore_); }
  void Signal() { sem_post(&semaphore_); }

 private:
  sem_t semaphore_{};
};

TEST(SleepersTest, ASleeperWaitsForItsOwnWord) {
  Sleepers<PosixSemaphore> sleepers;
  const std::atomic<uint32_t> word{7};
  const std::atomic<uint32_t> other{7};
  sleepers.SleepWhileEqual(word, 8);
  const test::BackgroundCall call([&] { sleepers.SleepWhileEqual(word, 7); });
  EXPECT_TRUE(call.Sleeps());
  sleepers.WakeAll(other);
  EXPECT_TRUE(call.Sleeps());
  sleepers.WakeAll(word);
}

// Two rings of threads each pass a turn around. A lost wake-up would hang it.
template <size_t kSlots>
void PassTurns() {
  constexpr uint32_t kRing = 3;
  constexpr uint32_t kTurns = 3000;
  Sleepers<PosixSemaphore, kSlots> sleepers;
  std::atomic<uint32_t> turns[2] = {};
  test::RunOnThreads(2 * kRing, [&](int thread) {
    test::Random random(thread);
    std::atomic<uint32_t>& turn = turns[thread % 2];
    for (uint32_t mine = thread / 2; mine < kTurns; mine += kRing) {
      for (uint32_t now = turn; now != mine; now = turn)
        sleepers.SleepWhileEqual(turn, now);
      test::RandomDelay(random);
      ++turn;
      sleepers.WakeAll(turn);
    }
  });
  EXPECT_EQ(turns[0], kTurns);
  EXPECT_EQ(turns[1], kTurns);
}

TEST(SleepersTest, LosesNoWakeUp) { PassTurns<16>(); }
TEST(SleepersTest, WorksWithFewerSlotsThanSleepers) { PassTurns<2>(); }

}  // namespace
}  // namespace sparse_matmul::internal
