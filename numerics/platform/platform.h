// Everything that the library needs from the operating system, beyond standard
// C++ and files.h. A build takes one of linux.cc, apple.cc, windows.cc and
// bare.cc. The first two share posix.cc.

#ifndef NUMERICS_PLATFORM_PLATFORM_H_
#define NUMERICS_PLATFORM_PLATFORM_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <thread>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "sparse_matmul/internal/cpu_set.h"

namespace sparse_matmul::internal {

// Without them, a stream runs on its caller alone, whatever it is asked.
#ifdef SPARSE_MATMUL_NO_THREADS
inline constexpr bool kHasThreads = false;
#else
inline constexpr bool kHasThreads = true;
#endif

// Gives ResourceExhausted, with only the cause, if it cannot.
absl::StatusOr<std::thread> StartThread(std::function<void()> body);

// The CPUs on which the calling thread may run.
CpuSet CpusOfThisThread();

// For a system that cannot tie a thread to some.
CpuSet AllCpus();

// How many the calling thread has.
int AvailableCpus();

// The one on which it is running just now, or -1 if that is not known.
int CurrentCpu();

// The whole CPUs, at least one, in the tightest quota of this process's control
// groups and their ancestors, if any has one. Spinning on a part of a CPU would
// get all throttled. `root` is put before every path that is read.
std::optional<int> CpuQuota(const char* root = "");

// How many forks lie between the process that loaded the library and this one.
// Threads that were started at a lesser depth are not here. Unlike the
// process's ID, it takes no system call.
int ForkDepth();

// Lets go of a thread that a fork left behind. Joining or detaching it would
// reach whichever new thread has its handle.
void ForgetThread(std::thread& thread);

#ifdef __aarch64__
// Whether every CPU has the dot-product extension.
bool CpuHasDotProducts();
#elif defined(__arm__)
bool CpuHasNeon();
#endif

// Never zero, and no two living threads have the same. Unlike a thread_local in
// a library that was loaded late, it cannot allocate.
uintptr_t CurrentThread();

absl::Status PinThread(std::thread& thread, int cpu);
absl::Status SetRealTimePriority(std::thread& thread, int priority);

size_t PageSize();

// Pages of zeros that no thread has touched, each of which gets its memory when
// one does, or null.
void* MapFreshPages(size_t bytes);
void UnmapPages(void* pages, size_t bytes);

// Sleeps until `WakeAll(word)`, unless `word` no longer holds `expected`. May
// return early.
void SleepWhileEqual(std::atomic<uint32_t>& word, uint32_t expected);
void WakeAll(std::atomic<uint32_t>& word);

inline std::chrono::nanoseconds Now() {
  return std::chrono::steady_clock::now().time_since_epoch();
}

// A count that rises at some steady rate, alike on every CPU. It takes a third
// of the time of reading a clock, and calls into no other library.
inline int64_t Ticks() {
#if defined(__x86_64__)
  return static_cast<int64_t>(__builtin_ia32_rdtsc());
#elif defined(__aarch64__) && defined(__linux__)
  int64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#else
  return std::chrono::steady_clock::now().time_since_epoch().count();
#endif
}

// Tells the CPU that this is a spin loop.
inline void CpuRelax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__) || (defined(__arm__) && __ARM_ARCH >= 7)
  asm volatile("yield");
#endif
}

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_PLATFORM_PLATFORM_H_
