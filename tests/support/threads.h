// Starts, delays, confines and observes threads.

#ifndef TESTS_SUPPORT_THREADS_H_
#define TESTS_SUPPORT_THREADS_H_

#include <atomic>
#include <functional>
#include <thread>

#include "tests/support/generators.h"
#include "tests/support/system.h"

namespace csrblocksparse::test {

// In a build that has none, skips the test, and leaves it at once. All that
// starts a thread here calls it.
void RequireThreads();

// Calls `body(0)` to `body(count - 1)` at once, and returns when they have.
void RunOnThreads(int count, const std::function<void(int tid)>& body);

// Mostly returns at once, and sometimes stalls for long enough that a waiting
// peer goes to sleep. It synchronises nothing, so it hides no race.
void RandomDelay(Random& random);

// Whether the kernel reports that thread asleep within half a minute.
bool FallsAsleep(int thread_id);

// Runs a call that is expected to block, on a thread of its own.
class BackgroundCall {
 public:
  explicit BackgroundCall(std::function<void()> call);
  BackgroundCall(const BackgroundCall&) = delete;
  BackgroundCall& operator=(const BackgroundCall&) = delete;
  ~BackgroundCall() { thread_.join(); }

  // Waits until the call sleeps, which gives true, or returns, which does not.
  bool Sleeps() const;

 private:
  std::atomic<int> thread_id_{0};
  std::atomic<bool> returned_{false};
  std::thread thread_;
};

// While it lives, this thread and those that it starts run on one CPU: the
// `index`th of those that it could use before.
class ScopedOneCpu {
 public:
  explicit ScopedOneCpu(int index = 0);
  ScopedOneCpu(const ScopedOneCpu&) = delete;
  ScopedOneCpu& operator=(const ScopedOneCpu&) = delete;
  ~ScopedOneCpu();

 private:
  sparse_matmul::internal::CpuSet before_;
};

}  // namespace csrblocksparse::test

#endif  // TESTS_SUPPORT_THREADS_H_
