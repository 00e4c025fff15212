// Standard C++ alone, with no threads: WebAssembly, and any system that has no
// file of its own.

#include <cstring>
#include <new>

#include "numerics/platform/files.h"
#include "numerics/platform/platform.h"

namespace sparse_matmul::internal {
namespace {

constexpr size_t kPageSize = 4096;

absl::Status NoThreads() {
  return absl::UnimplementedError("this build has no threads");
}

}  // namespace

CpuSet CpusOfThisThread() { return {1}; }

int CurrentCpu() { return -1; }

std::optional<int> CpuQuota(const char* /*root*/) { return std::nullopt; }

int ForkDepth() { return 0; }

#ifdef __aarch64__
bool CpuHasDotProducts() { return false; }
#elif defined(__arm__)
bool CpuHasNeon() { return false; }
#endif

uintptr_t CurrentThread() {
  static thread_local char place = 0;
  return reinterpret_cast<uintptr_t>(&place);
}

absl::Status PinThread(std::thread& /*thread*/, int /*cpu*/) {
  return NoThreads();
}

absl::Status SetRealTimePriority(std::thread& /*thread*/, int /*priority*/) {
  return NoThreads();
}

size_t PageSize() { return kPageSize; }

void* MapFreshPages(size_t bytes) {
  void* const pages =
      ::operator new (bytes, std::align_val_t{kPageSize}, std::nothrow);
  return pages == nullptr ? nullptr : std::memset(pages, 0, bytes);
}

void UnmapPages(void* pages, size_t /*bytes*/) {
  ::operator delete (pages, std::align_val_t{kPageSize});
}

// If the app has threads of its own, those that wait spin.
void SleepWhileEqual(std::atomic<uint32_t>& /*word*/, uint32_t /*expected*/) {}
void WakeAll(std::atomic<uint32_t>& /*word*/) {}

std::filesystem::path NativePath(const std::string& path) { return path; }

std::FILE* OpenToRead(const std::string& path) {
  return std::fopen(path.c_str(), "rb");
}

}  // namespace sparse_matmul::internal
