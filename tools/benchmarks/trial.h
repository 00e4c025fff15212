// The form in which every contestant is timed.

#ifndef TOOLS_BENCHMARKS_TRIAL_H_
#define TOOLS_BENCHMARKS_TRIAL_H_

#include <chrono>
#include <functional>

namespace sparse_matmul::internal {

// Runs `warm_up` steps and then `steps` more, and returns the seconds that the
// latter took. It owns all that it needs.
using Trial = std::function<double(int warm_up, int steps)>;

// The same, given `run(count)`, which runs that many steps.
template <typename Run>
double TimeAfterWarmUp(int warm_up, int steps, const Run& run) {
  using Clock = std::chrono::steady_clock;
  run(warm_up);
  const Clock::time_point start = Clock::now();
  run(steps);
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Calls `step()` on the caller's thread.
template <typename Step>
Trial TrialOf(Step step) {
  return [step](int warm_up, int steps) mutable {
    return TimeAfterWarmUp(warm_up, steps, [&](int count) {
      for (; count > 0; --count) step();
    });
  };
}

}  // namespace sparse_matmul::internal

#endif  // TOOLS_BENCHMARKS_TRIAL_H_
