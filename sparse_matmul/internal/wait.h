// The one way in which threads wait for each other: for a counter to rise.
//
// A waiter checks, then spins for at most kSpinTime, then sleeps in the kernel.
// Raising a counter makes a system call only if a waiter is asleep. Nothing
// here allocates or takes a mutex.

#ifndef SPARSE_MATMUL_INTERNAL_WAIT_H_
#define SPARSE_MATMUL_INTERNAL_WAIT_H_

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "sparse_matmul/export.h"
#include "sparse_matmul/internal/cpu_set.h"

namespace sparse_matmul::internal {

// Two cache lines, because CPUs fetch them in pairs.
inline constexpr size_t kFalseSharingRange = 128;

// Longer than it takes to wake a thread. With less, two workers that have slept
// once keep missing each other and sleep at every step.
inline constexpr std::chrono::microseconds kSpinTime{100};

// Whether a group of threads should spin: not if they outnumber their CPUs, or
// if the scheduler has put two on one CPU, because the spinner would hold up
// the thread that it waits for.
//
// Both are learnt from the threads themselves, whenever one makes a system call
// anyway. The thread that creates a lock may be pinned quite differently.
class SpinPolicy {
 public:
  explicit SpinPolicy(int threads) : threads_(threads) {}

  bool should_spin() const { return spin_.load(std::memory_order_relaxed); }

  // Each is called by the thread that is about to do so.
  void NoteSleep();
  void NoteWake();

 private:
  void Decide();

  const int threads_;
  std::atomic<bool> spin_{true};
  std::atomic<bool> crowded_{false};
  std::atomic<int> last_sleepers_cpu_{-1};
  std::array<std::atomic<uint64_t>, CpuSet().size()> cpus_{};
};

// What a counter rises by in a round of `count` calls. It is a power of two, so
// that rounds still start at its multiples once the counter has wrapped.
constexpr uint64_t RoundStride(int count) {
  int64_t stride = 1;
  while (stride < count) stride *= 2;
  return stride;
}

// Starts at zero and only rises, modulo 2^64, so it needs no reset between
// uses. What a thread wrote before raising it is visible to those that waited
// for it.
class Counter {
 public:
  // Returns the new value. Follow it with `Wake` if that may end a wait.
  uint64_t Increment(uint64_t by = 1) { return value_.fetch_add(by) + by; }

  void Wake(SpinPolicy& policy) {
    if (sleepers_.load() != 0) WakeSleepers(policy);
  }

  // Raises a counter that has a single writer, without stalling until other
  // cores have seen it. `WakeAfterPublish` must follow before this thread next
  // waits; work done in between hides the stall.
  void Publish(uint64_t value) {
    value_.store(value, std::memory_order_release);
  }

  void WakeAfterPublish(SpinPolicy& policy) {
    // As a write, this is ordered against a sleeper's registration: either it
    // sees the sleeper, or the sleeper sees the value.
    if (sleepers_.fetch_add(0) != 0) WakeSleepers(policy);
  }

  // Returns once the value has reached `target`, which is within 2^63 of it.
  void WaitFor(uint64_t target, SpinPolicy& policy) {
    if (!Reached(target)) SpinThenSleep(target, policy);
  }

 private:
  bool Reached(uint64_t target) const {
    return static_cast<int64_t>(value_.load() - target) >= 0;
  }
  bool Spin(uint64_t target) const;
  SPARSE_MATMUL_EXPORT void SpinThenSleep(uint64_t target, SpinPolicy& policy);
  SPARSE_MATMUL_EXPORT void WakeSleepers(SpinPolicy& policy);

  alignas(kFalseSharingRange) std::atomic<uint64_t> value_{0};
  alignas(kFalseSharingRange) std::atomic<uint32_t> sleepers_{0};
  std::atomic<uint32_t> wakeups_{0};  // The word that sleepers sleep on.
};

}  // namespace sparse_matmul::internal

#endif  // SPARSE_MATMUL_INTERNAL_WAIT_H_
