#include "tools/cli/step_timer.h"

#include <chrono>

#include "gtest/gtest.h"

namespace sparse_matmul::internal {
namespace {

using std::chrono::microseconds;
using std::chrono::nanoseconds;

// Simulated time, which passes only in steps and in reading the clock.
struct FakeClock {
  nanoseconds resolution{1};
  nanoseconds cost{50};
  nanoseconds time{0};

  // `duration()` gives the length of each step.
  template <typename Duration>
  StepTimes Time(Duration duration) {
    return TimeSteps([&] { time += duration(); },
                     [&] {
                       time += cost;
                       return time - time % resolution;
                     });
  }
};

TEST(StepTimerTest, TimesLongStepsSinglyAndSeesTheirTail) {
  FakeClock clock;
  int step = 0;
  const StepTimes times =
      clock.Time([&] { return microseconds(++step % 50 == 0 ? 900 : 100); });
  EXPECT_EQ(times.steps_per_sample, 1);
  EXPECT_NEAR(times.median_us, 100, 0.1);
  EXPECT_NEAR(times.p99_us, 900, 0.1);
  EXPECT_LT(clock.time, std::chrono::seconds(1));
}

TEST(StepTimerTest, LeavesOutTheWarmUp) {
  FakeClock clock;
  int step = 0;
  const StepTimes times =
      clock.Time([&] { return microseconds(++step < 10 ? 5000 : 100); });
  EXPECT_NEAR(times.max_us, 100, 0.1);
}

TEST(StepTimerTest, BatchesStepsThatCostLessThanReadingTheClock) {
  FakeClock clock{nanoseconds(1), microseconds(2)};
  const StepTimes times = clock.Time([] { return microseconds(1); });
  EXPECT_GT(times.steps_per_sample, 1);
  EXPECT_NEAR(times.median_us, 1, 0.05);
}

TEST(StepTimerTest, BatchesStepsShorterThanTheResolution) {
  FakeClock clock{microseconds(4000)};
  EXPECT_NEAR(clock.Time([] { return microseconds(3); }).median_us, 3, 0.15);
}

TEST(StepTimerTest, TakesOneSampleOfAVerySlowStep) {
  const StepTimes times =
      FakeClock().Time([] { return std::chrono::seconds(2); });
  EXPECT_EQ(times.samples, 1);
  EXPECT_NEAR(times.p99_us, 2e6, 1);
}

}  // namespace

}  // namespace sparse_matmul::internal
