// A barrier for threads that meet every few microseconds.

#ifndef SPARSE_MATMUL_THREADING_SPIN_BARRIER_H_
#define SPARSE_MATMUL_THREADING_SPIN_BARRIER_H_

#include <cstdint>
#include <thread>
#include <vector>

#include "sparse_matmul/internal/wait.h"

namespace csrblocksparse {

// Spins briefly and then sleeps, so threads may outnumber CPUs or go idle.
class SpinBarrier {
 public:
  // With fewer than two threads it never blocks.
  explicit SpinBarrier(int num_threads)
      : num_threads_(num_threads),
        stride_(sparse_matmul::internal::RoundStride(num_threads)),
        policy_(num_threads) {}

  // Returns once every thread has called it. What each wrote before the call is
  // then visible to all.
  void barrier() {
    if (num_threads_ < 2) return;
    uint64_t arrivals = arrivals_.Increment();
    // The first to arrive makes the round up to its stride.
    const uint64_t padding = stride_ - num_threads_;
    if (padding != 0 && (arrivals & (stride_ - 1)) == 1) {
      arrivals = arrivals_.Increment(padding);
    }
    const uint64_t early = arrivals & (stride_ - 1);
    if (early == 0) {
      arrivals_.Wake(policy_);
    } else {
      arrivals_.WaitFor(arrivals - early + stride_, policy_);
    }
  }

 private:
  sparse_matmul::internal::Counter arrivals_;
  const int num_threads_;
  const uint64_t stride_;
  sparse_matmul::internal::SpinPolicy policy_;
};

// Calls `function(&barrier, tid, args...)` for each `tid` below `num_threads`,
// all at once, and returns when they have. The caller is `tid` 0. All threads
// share `function` and `args`, which are not copied.
//
// Starting a thread takes far longer than a step, so loop inside `function`.
template <typename Function, typename... Args>
void LaunchOnThreadsWithBarrier(int num_threads, Function&& function,
                                Args&&... args) {
  SpinBarrier barrier(num_threads);
  std::vector<std::thread> threads;
  for (int tid = 1; tid < num_threads; ++tid) {
    threads.emplace_back([&, tid] { function(&barrier, tid, args...); });
  }
  function(&barrier, 0, args...);
  for (std::thread& thread : threads) thread.join();
}

}  // namespace csrblocksparse

#endif  // SPARSE_MATMUL_THREADING_SPIN_BARRIER_H_
