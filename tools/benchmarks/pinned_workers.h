// Times work on threads that each have a CPU to themselves. Left alone, the
// scheduler may put two on one CPU, and the timing then says nothing.

#ifndef TOOLS_BENCHMARKS_PINNED_WORKERS_H_
#define TOOLS_BENCHMARKS_PINNED_WORKERS_H_

#include <vector>

#include "sparse_matmul/threading/spin_barrier.h"
#include "tools/benchmarks/trial.h"

namespace sparse_matmul::internal {

// Powers of two, and then the number of CPUs that the process started with.
std::vector<int> ThreadCounts();

// A different one of those CPUs for each `worker`, until they run out.
int CpuOf(int worker);

// Confines the calling thread to `CpuOf(worker)`.
void PinAs(int worker);

// Calls `step(barrier, tid)` on each of `threads` workers, of which the caller
// is the first. The clock runs from when all are pinned and warm until the last
// has finished. Nothing but `step` itself keeps them together in between.
template <typename Step>
Trial TrialOnWorkers(int threads, Step step) {
  return [threads, step](int warm_up, int steps) {
    double seconds = 0;
    csrblocksparse::LaunchOnThreadsWithBarrier(
        threads, [&](csrblocksparse::SpinBarrier* barrier, int tid) {
          PinAs(tid);
          barrier->barrier();
          const double taken = TimeAfterWarmUp(warm_up, steps, [&](int count) {
            for (; count > 0; --count) step(barrier, tid);
            barrier->barrier();
          });
          if (tid == 0) seconds = taken;
        });
    return seconds;
  };
}

// A step is a barrier alone.
Trial BarrierTrial(int threads);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_BENCHMARKS_PINNED_WORKERS_H_
