// What Linux and Apple's systems do alike.

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <string>

#include "absl/base/casts.h"
#include "absl/strings/str_cat.h"
#include "numerics/platform/files.h"
#include "numerics/platform/platform.h"

namespace sparse_matmul::internal {
namespace {

std::atomic<int> fork_depth{0};

// At load, so that it runs before any handler of the app's, which may step or
// destroy a stream.
[[gnu::constructor(101)]] void CountForks() {
  pthread_atfork(nullptr, nullptr, [] { ++fork_depth; });
}

}  // namespace

int ForkDepth() { return fork_depth.load(std::memory_order_relaxed); }

uintptr_t CurrentThread() { return absl::bit_cast<uintptr_t>(pthread_self()); }

absl::Status SetRealTimePriority(std::thread& thread, int priority) {
  sched_param parameters{};
  parameters.sched_priority = priority;
  const int error =
      pthread_setschedparam(thread.native_handle(), SCHED_FIFO, &parameters);
  return absl::ErrnoToStatus(
      error, absl::StrCat(
                 "cannot give a worker real-time priority ", priority,
                 error == EPERM
                     ? ", which takes CAP_SYS_NICE or `ulimit -r`"
                     : absl::StrCat(", on a scale of ",
                                    sched_get_priority_min(SCHED_FIFO), " to ",
                                    sched_get_priority_max(SCHED_FIFO))));
}

size_t PageSize() { return sysconf(_SC_PAGESIZE); }

void* MapFreshPages(size_t bytes) {
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANON, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
#ifdef MADV_NOHUGEPAGE
  // One touch would place a whole huge page. A kernel that refuses has none.
  madvise(pages, bytes, MADV_NOHUGEPAGE);
#endif
  return pages;
}

void UnmapPages(void* pages, size_t bytes) { munmap(pages, bytes); }

std::filesystem::path NativePath(const std::string& path) { return path; }

std::FILE* OpenToRead(const std::string& path) {
  return std::fopen(path.c_str(), "rbe");
}

}  // namespace sparse_matmul::internal
