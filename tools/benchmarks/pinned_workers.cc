#include "tools/benchmarks/pinned_workers.h"

#include "sparse_matmul/internal/require.h"

namespace sparse_matmul::internal {
namespace {

cpu_set_t AllowedCpus() {
  cpu_set_t cpus;
  Require(sched_getaffinity(0, sizeof(cpus), &cpus) == 0,
          "Cannot read this thread's CPUs");
  return cpus;
}

void RunOn(const cpu_set_t& cpus) {
  Require(sched_setaffinity(0, sizeof(cpus), &cpus) == 0,
          "Cannot set this thread's CPUs");
}

}  // namespace

std::vector<int> ThreadCounts() {
  const cpu_set_t allowed = AllowedCpus();
  const int cpus = CPU_COUNT(&allowed);
  std::vector<int> counts;
  for (int count = 1; count < cpus; count *= 2) counts.push_back(count);
  counts.push_back(cpus);
  return counts;
}

ScopedPin::ScopedPin(int worker) : allowed_(AllowedCpus()) {
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed_)) cpus.push_back(cpu);
  }
  cpu_set_t one = {};
  CPU_SET(cpus[worker % cpus.size()], &one);
  RunOn(one);
}

ScopedPin::~ScopedPin() { RunOn(allowed_); }

}  // namespace sparse_matmul::internal
