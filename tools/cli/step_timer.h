// Measures how long one call of a short function takes.

#ifndef TOOLS_CLI_STEP_TIMER_H_
#define TOOLS_CLI_STEP_TIMER_H_

#include <chrono>
#include <cstdint>

#include "absl/functional/function_ref.h"

namespace sparse_matmul::internal {

struct StepTimes {
  double min_us = 0;
  double median_us = 0;
  double p99_us = 0;
  double max_us = 0;
  int64_t samples = 0;
  // One, unless a step is too short for the clock. Then each sample is the mean
  // of this many steps, which also smooths the tail.
  int64_t steps_per_sample = 0;
};

inline constexpr std::chrono::milliseconds kMeasuringTime(800);

// Warms `step` up for an eighth of `duration`, then times it for `duration`, by
// the monotonic clock `now`.
StepTimes TimeSteps(absl::FunctionRef<void()> step,
                    absl::FunctionRef<std::chrono::nanoseconds()> now,
                    std::chrono::nanoseconds duration = kMeasuringTime);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_STEP_TIMER_H_
