#include "platform/platform.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_cat.h"

namespace sparse_matmul::internal {
namespace {

// The first two numbers in a file, or zeros where it has none.
std::array<int64_t, 2> ReadNumbers(const char* folder, const char* name) {
  std::array<char, PATH_MAX> path{};
  std::snprintf(path.data(), path.size(), "%s/%s", folder, name);
  std::array<char, 64> text{};
  if (std::FILE* file = std::fopen(path.data(), "re")) {
    text[std::fread(text.data(), 1, text.size() - 1, file)] = '\0';
    std::fclose(file);
  }
  char* rest = nullptr;
  const int64_t first = std::strtoll(text.data(), &rest, 10);
  return {first, std::strtoll(rest, nullptr, 10)};
}

}  // namespace

CpuSet CpusOfThisThread() {
  CpuSet cpus{};
  // This fails only on a machine with more CPUs than the set has bits.
  if (sched_getaffinity(0, sizeof(cpus),
                        reinterpret_cast<cpu_set_t*>(cpus.data())) != 0) {
    cpus.fill(~uint64_t{0});
  }
  return cpus;
}

int CurrentCpu() { return sched_getcpu(); }

int AvailableCpus() {
  int count = 0;
  for (const uint64_t word : CpusOfThisThread()) {
    count += static_cast<int>(std::bitset<64>(word).count());
  }
  return count;
}

std::optional<int> CpuQuota(const char* folder) {
  // Control groups of version 2, and then of version 1.
  auto [quota, period] = ReadNumbers(folder, "cpu.max");
  if (quota == 0) {
    quota = ReadNumbers(folder, "cpu/cpu.cfs_quota_us")[0];
    period = ReadNumbers(folder, "cpu/cpu.cfs_period_us")[0];
  }
  if (quota < 1 || period < 1) return std::nullopt;
  return static_cast<int>(std::clamp<int64_t>(quota / period, 1, INT_MAX));
}

#ifdef __aarch64__
bool CpuHasDotProducts() { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }
#endif

absl::Status PinThread(std::thread& thread, int cpu) {
  cpu_set_t cpus{};  // The kernel refuses it if it stays empty.
  if (cpu >= 0 && cpu < CPU_SETSIZE) CPU_SET(cpu, &cpus);
  const int error =
      pthread_setaffinity_np(thread.native_handle(), sizeof(cpus), &cpus);
  return absl::ErrnoToStatus(
      error, absl::StrCat("cannot pin a worker to CPU ", cpu,
                          error == EINVAL ? ", which this process lacks" : ""));
}

absl::Status SetRealTimePriority(std::thread& thread, int priority) {
  sched_param parameters{};
  parameters.sched_priority = priority;
  const int error =
      pthread_setschedparam(thread.native_handle(), SCHED_FIFO, &parameters);
  return absl::ErrnoToStatus(
      error,
      absl::StrCat("cannot give a worker real-time priority ", priority,
                   error == EPERM ? ", which takes CAP_SYS_NICE or `ulimit -r`"
                                  : ", on a scale of 1 to 99"));
}

size_t PageSize() { return sysconf(_SC_PAGESIZE); }

void* MapFreshPages(size_t bytes) {
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  // One touch would place a whole huge page. A kernel that refuses has none.
  madvise(pages, bytes, MADV_NOHUGEPAGE);
  return pages;
}

void UnmapPages(void* pages, size_t bytes) { munmap(pages, bytes); }

void SleepWhileEqual(std::atomic<uint32_t>& word, uint32_t expected) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, expected, nullptr, nullptr, 0);
}

void WakeAll(std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace sparse_matmul::internal
