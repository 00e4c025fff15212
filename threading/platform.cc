#include "threading/platform.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bitset>
#include <climits>

namespace sparse_matmul::internal {

CpuSet CpusOfThisThread() {
  CpuSet cpus{};
  // This fails only on a machine with more CPUs than the set has bits.
  if (sched_getaffinity(0, sizeof(cpus),
                        reinterpret_cast<cpu_set_t*>(cpus.data())) != 0) {
    cpus.fill(~uint64_t{0});
  }
  return cpus;
}

int AvailableCpus() {
  int count = 0;
  for (const uint64_t word : CpusOfThisThread()) {
    count += static_cast<int>(std::bitset<64>(word).count());
  }
  return count;
}

void SleepWhileEqual(std::atomic<uint32_t>& word, uint32_t expected) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, expected, nullptr, nullptr, 0);
}

void WakeAll(std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace sparse_matmul::internal
