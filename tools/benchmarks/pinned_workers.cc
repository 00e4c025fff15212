#include "tools/benchmarks/pinned_workers.h"

#include <sched.h>

#include "sparse_matmul/internal/require.h"

namespace sparse_matmul::internal {
namespace {

// Highest first, because CPU 0 tends to take the interrupts.
std::vector<int> CpusOfCaller() {
  cpu_set_t allowed;
  Require(sched_getaffinity(0, sizeof(allowed), &allowed) == 0,
          "Cannot read this thread's CPUs");
  std::vector<int> cpus;
  for (int cpu = CPU_SETSIZE - 1; cpu >= 0; --cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return cpus;
}

// Read before the first thread is pinned.
const std::vector<int>& Cpus() {
  static const std::vector<int> kCpus = CpusOfCaller();
  return kCpus;
}

}  // namespace

std::vector<int> ThreadCounts() {
  const int cpus = static_cast<int>(Cpus().size());
  std::vector<int> counts;
  for (int count = 1; count < cpus; count *= 2) counts.push_back(count);
  counts.push_back(cpus);
  return counts;
}

int CpuOf(int worker) { return Cpus()[worker % Cpus().size()]; }

void PinAs(int worker) {
  cpu_set_t one = {};
  CPU_SET(CpuOf(worker), &one);
  Require(sched_setaffinity(0, sizeof(one), &one) == 0,
          "Cannot set this thread's CPUs");
}

Trial BarrierTrial(int threads) {
  return TrialOnWorkers(threads, [](csrblocksparse::SpinBarrier* barrier,
                                    int /*tid*/) { barrier->barrier(); });
}

}  // namespace sparse_matmul::internal
