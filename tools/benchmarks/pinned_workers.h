// Times work on threads that each have a CPU to themselves. Left alone, the
// scheduler may put two on one CPU, and the timing then says nothing.

#ifndef TOOLS_BENCHMARKS_PINNED_WORKERS_H_
#define TOOLS_BENCHMARKS_PINNED_WORKERS_H_

#include <sched.h>

#include <vector>

#include "benchmark/benchmark.h"
#include "sparse_matmul/threading/spin_barrier.h"

namespace sparse_matmul::internal {

// Powers of two, and then the number of CPUs that the calling thread may use.
std::vector<int> ThreadCounts();

// Confines the calling thread to one of its CPUs: a different one for each
// `worker`, until they run out.
class ScopedPin {
 public:
  explicit ScopedPin(int worker);
  ScopedPin(const ScopedPin&) = delete;
  ScopedPin& operator=(const ScopedPin&) = delete;
  ~ScopedPin();

 private:
  cpu_set_t allowed_;
};

// Calls `step(barrier, tid)` on each of `threads` workers, once an iteration.
// The clock runs from when all are pinned and warm until the last has finished.
// Nothing but `step` itself keeps them together in between.
template <typename Step>
void TimeOnWorkers(benchmark::State& state, int threads, const Step& step) {
  const benchmark::IterationCount steps = state.max_iterations;
  csrblocksparse::LaunchOnThreadsWithBarrier(
      threads, [&](csrblocksparse::SpinBarrier* barrier, int tid) {
        const auto run = [&](benchmark::IterationCount count) {
          barrier->barrier();
          for (; count > 0; --count) step(barrier, tid);
          barrier->barrier();
        };
        const ScopedPin pin(tid);
        run(2);
        if (tid == 0) {
          while (state.KeepRunningBatch(steps)) run(steps);
        } else {
          run(steps);
        }
      });
}

}  // namespace sparse_matmul::internal

#endif  // TOOLS_BENCHMARKS_PINNED_WORKERS_H_
