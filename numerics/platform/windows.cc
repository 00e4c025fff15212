// Windows 8 and later, with MinGW or with Microsoft's libraries.

#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <share.h>
#include <windows.h>

#include <cerrno>
#include <string>

#include "absl/strings/str_cat.h"
#include "numerics/platform/files.h"
#include "numerics/platform/platform.h"

namespace sparse_matmul::internal {
namespace {

// CPUs are numbered as if every processor group were full.
constexpr int kCpusInGroup = 64;

HANDLE HandleOf(std::thread& thread) {
#if defined(__GLIBCXX__) && defined(WIN_PTHREADS_H)
  return pthread_gethandle(thread.native_handle());
#else
  return reinterpret_cast<HANDLE>(thread.native_handle());
#endif
}

}  // namespace

CpuSet CpusOfThisThread() {
  CpuSet cpus{};
  GROUP_AFFINITY affinity{};
  if (GetThreadGroupAffinity(GetCurrentThread(), &affinity) == 0 ||
      affinity.Group >= cpus.size()) {
    return AllCpus();
  }
  cpus[affinity.Group] = affinity.Mask;
  return cpus;
}

int CurrentCpu() {
  PROCESSOR_NUMBER cpu{};
  GetCurrentProcessorNumberEx(&cpu);
  return cpu.Group * kCpusInGroup + cpu.Number;
}

std::optional<int> CpuQuota(const char* /*root*/) { return std::nullopt; }

int ForkDepth() { return 0; }

#ifdef __aarch64__
bool CpuHasDotProducts() {
  return IsProcessorFeaturePresent(PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE) != 0;
}
#endif

uintptr_t CurrentThread() { return GetCurrentThreadId(); }

absl::Status PinThread(std::thread& thread, int cpu) {
  if (cpu >= 0 && cpu / kCpusInGroup < GetActiveProcessorGroupCount()) {
    GROUP_AFFINITY affinity{};
    affinity.Group = static_cast<WORD>(cpu / kCpusInGroup);
    affinity.Mask = static_cast<KAFFINITY>(uint64_t{1} << cpu % kCpusInGroup);
    if (SetThreadGroupAffinity(HandleOf(thread), &affinity, nullptr) != 0)
      return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot pin a worker to CPU ", cpu, ", which this process lacks"));
}

// A process has one such level.
absl::Status SetRealTimePriority(std::thread& thread, int priority) {
  const std::string failure =
      absl::StrCat("cannot give a worker real-time priority ", priority);
  if (priority < 1 || priority > 99)
    return absl::InvalidArgumentError(failure + ", on a scale of 1 to 99");
  if (SetThreadPriority(HandleOf(thread), THREAD_PRIORITY_TIME_CRITICAL) == 0)
    return absl::PermissionDeniedError(failure);
  return absl::OkStatus();
}

size_t PageSize() {
  SYSTEM_INFO system{};
  GetSystemInfo(&system);
  return system.dwPageSize;
}

void* MapFreshPages(size_t bytes) {
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void UnmapPages(void* pages, size_t /*bytes*/) {
  VirtualFree(pages, 0, MEM_RELEASE);
}

void SleepWhileEqual(std::atomic<uint32_t>& word, uint32_t expected) {
  WaitOnAddress(&word, &expected, sizeof(expected), INFINITE);
}

void WakeAll(std::atomic<uint32_t>& word) { WakeByAddressAll(&word); }

// Empty if `path` is not UTF-8.
std::filesystem::path NativePath(const std::string& path) {
  std::wstring wide(path.size(), L'\0');
  const int size = static_cast<int>(path.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path.data(),
                                  size, wide.data(), size));
  return wide;
}

std::FILE* OpenToRead(const std::string& path) {
  const std::filesystem::path native = NativePath(path);
  if (!native.empty()) return _wfsopen(native.c_str(), L"rbN", _SH_DENYNO);
  errno = path.empty() ? ENOENT : EILSEQ;
  return nullptr;
}

}  // namespace sparse_matmul::internal

#endif  // _WIN32
