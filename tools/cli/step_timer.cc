#include "tools/cli/step_timer.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace sparse_matmul::internal {
namespace {

using std::chrono::nanoseconds;
using Step = absl::FunctionRef<void()>;
using Clock = absl::FunctionRef<nanoseconds()>;

// A sample lasts at least this many ticks, so the clock is at most 5% of it.
constexpr int kMinTicksPerSample = 20;

// The shortest interval that the clock shows: its resolution or the cost of
// reading it, whichever is more.
nanoseconds MeasureTick(Clock now) {
  nanoseconds tick = nanoseconds::max();
  for (int trial = 0; trial < 16; ++trial) {
    const nanoseconds start = now();
    nanoseconds end = now();
    while (end == start) end = now();
    tick = std::min(tick, end - start);
  }
  return tick;
}

nanoseconds TimeBatch(Step step, int64_t count, Clock now) {
  const nanoseconds start = now();
  for (int64_t i = 0; i < count; ++i) step();
  return now() - start;
}

// Returns how many steps a sample needs. The count only rises, so it ends up
// fitting the fastest steps, and one that is interrupted cannot mislead it.
int64_t WarmUp(Step step, Clock now, nanoseconds duration) {
  const nanoseconds shortest = kMinTicksPerSample * MeasureTick(now);
  const nanoseconds deadline = now() + duration;
  int64_t count = 1;
  do {
    while (TimeBatch(step, count, now) < shortest) count *= 2;
  } while (now() < deadline);
  return count;
}

// The smallest of `sorted` that at least `percent` of them do not exceed.
double Percentile(const std::vector<double>& sorted, size_t percent) {
  return sorted[(sorted.size() * percent + 99) / 100 - 1];
}

}  // namespace

StepTimes TimeSteps(Step step, Clock now, nanoseconds duration) {
  const int64_t count = WarmUp(step, now, duration / 8);
  const nanoseconds deadline = now() + duration;
  std::vector<double> samples;
  do {
    const std::chrono::duration<double, std::micro> batch =
        TimeBatch(step, count, now);
    samples.push_back(batch.count() / static_cast<double>(count));
  } while (now() < deadline);

  std::sort(samples.begin(), samples.end());
  return {samples.front(),
          Percentile(samples, 50),
          Percentile(samples, 99),
          samples.back(),
          static_cast<int64_t>(samples.size()),
          count};
}

}  // namespace sparse_matmul::internal
