#include "sparse_matmul/internal/wait.h"

#include <bitset>
#include <chrono>

#include "numerics/platform/platform.h"
#include "threading/debug_rings.h"

namespace sparse_matmul::internal {

void SpinPolicy::NoteSleep() {
  last_sleepers_cpu_.store(CurrentCpu(), std::memory_order_relaxed);
  Decide();
}

void SpinPolicy::NoteWake() {
  // A waker on the CPU that the sleeper left was most likely queued behind it.
  // Without spinning there is soon another wake, which judges afresh.
  const int cpu = CurrentCpu();
  crowded_.store(
      cpu >= 0 && cpu == last_sleepers_cpu_.load(std::memory_order_relaxed),
      std::memory_order_relaxed);
  Decide();
}

void SpinPolicy::Decide() {
  const CpuSet mine = CpusOfThisThread();
  int count = 0;
  for (size_t i = 0; i < mine.size(); ++i) {
    uint64_t all = cpus_[i].load(std::memory_order_relaxed);
    if ((mine[i] & ~all) != 0) {
      all = cpus_[i].fetch_or(mine[i], std::memory_order_relaxed) | mine[i];
    }
    count += static_cast<int>(std::bitset<64>(all).count());
  }
  // Racing calls may leave a stale answer, which the next sleep corrects.
  spin_.store(count >= threads_ && !crowded_.load(std::memory_order_relaxed),
              std::memory_order_relaxed);
}

bool Counter::Spin(uint64_t target) const {
  // Most waits end within the first round, and never read the clock.
  constexpr int kChecksInRound = 128;
  using Clock = std::chrono::steady_clock;
  Clock::time_point deadline = Clock::time_point::max();
  while (true) {
    for (int i = 0; i < kChecksInRound; ++i) {
      CpuRelax();
      if (Reached(target)) return true;
    }
    const Clock::time_point now = Clock::now();
    if (now >= deadline) return false;
    if (deadline == Clock::time_point::max()) deadline = now + kSpinTime;
  }
}

void Counter::SpinThenSleep(uint64_t target, SpinPolicy& policy) {
  const ScopedSpan span(SpanLabel::kWait);
  if (policy.should_spin() && Spin(target)) return;
  policy.NoteSleep();
  sleepers_.fetch_add(1);
  while (true) {
    // Read before the check, so that a wake-up in between ends the sleep.
    const uint32_t wakeups = wakeups_.load();
    if (Reached(target)) break;
    SleepWhileEqual(wakeups_, wakeups);
  }
  sleepers_.fetch_sub(1);
}

void Counter::WakeSleepers(SpinPolicy& policy) {
  // First, because the sleeper may take this CPU at once.
  policy.NoteWake();
  wakeups_.fetch_add(1);
  WakeAll(wakeups_);
}

}  // namespace sparse_matmul::internal
