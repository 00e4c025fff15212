// Everything that threading needs from the operating system and the CPU.

#ifndef THREADING_PLATFORM_H_
#define THREADING_PLATFORM_H_

#include <atomic>
#include <cstdint>

#include "sparse_matmul/internal/wait.h"

namespace sparse_matmul::internal {

// The CPUs on which the calling thread may run.
CpuSet CpusOfThisThread();

// How many of them there are.
int AvailableCpus();

// Sleeps until `WakeAll(word)`, unless `word` no longer holds `expected`. May
// return early.
void SleepWhileEqual(std::atomic<uint32_t>& word, uint32_t expected);
void WakeAll(std::atomic<uint32_t>& word);

// Tells the CPU that this is a spin loop.
inline void CpuRelax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace sparse_matmul::internal

#endif  // THREADING_PLATFORM_H_
