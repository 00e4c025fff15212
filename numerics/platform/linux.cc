// Linux, with glibc, musl or Android's bionic from API 24.

#include <pthread.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "numerics/platform/files.h"
#include "numerics/platform/platform.h"

namespace sparse_matmul::internal {
namespace {

// The operations on a private futex. musl comes without the kernel's headers.
constexpr int kFutexWait = 128;
constexpr int kFutexWake = 129;

// Empty if the file cannot be read.
std::string ReadText(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(OpenToRead(path),
                                                             std::fclose);
  std::string text;
  std::array<char, 4096> chunk{};
  for (size_t size = chunk.size(); file != nullptr && size == chunk.size();) {
    size = std::fread(chunk.data(), 1, chunk.size(), file.get());
    text.append(chunk.data(), size);
  }
  return text;
}

std::vector<std::string> Split(absl::string_view text, char separator) {
  return absl::StrSplit(text, separator);
}

// Whether a list such as "rw,cpu,cpuacct" has the controller of CPU time.
bool ListsCpu(absl::string_view list) {
  return absl::StrContains(absl::StrCat(",", list, ","), ",cpu,");
}

// This process's group in the hierarchy of version 2, or in that of version 1
// which has the controller. `groups` has lines of "ID:CONTROLLERS:PATH".
std::optional<std::string> OwnGroup(absl::string_view groups, bool version_2) {
  for (const std::string& line : Split(groups, '\n')) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (version_2 ? controllers.empty() : ListsCpu(controllers))
      return line.substr(second + 1);
  }
  return std::nullopt;
}

// The folders of the groups whose quotas may bind this process.
std::vector<std::string> GroupFolders(const std::string& root) {
  // A container's own group is here, even where /proc does not say so.
  std::vector<std::string> folders = {"/sys/fs/cgroup", "/sys/fs/cgroup/cpu"};
  const std::string groups = ReadText(root + "/proc/self/cgroup");
  for (const std::string& line :
       Split(ReadText(root + "/proc/self/mountinfo"), '\n')) {
    // "ID PARENT DEVICE GROUP FOLDER ... - TYPE SOURCE OPTIONS"
    if (!absl::StrContains(line, " - cgroup")) continue;
    const std::vector<std::string> fields = Split(line, ' ');
    const bool version_2 = absl::StrContains(line, " - cgroup2 ");
    const std::optional<std::string> own = OwnGroup(groups, version_2);
    std::string top;
    std::string folder;
    if (fields.size() < 5 || !(version_2 || ListsCpu(fields.back())) ||
        !own.has_value() || !absl::CUnescape(fields[3], &top) ||
        !absl::CUnescape(fields[4], &folder)) {
      continue;
    }
    // A mount may show only a part of the hierarchy, which need not be ours.
    const std::string path = *own + "/";
    if (top != "/") top += '/';
    if (!absl::StartsWith(path, top) || absl::StrContains(path, "/../"))
      continue;
    for (const std::string& child : Split(path.substr(top.size()), '/')) {
      folders.push_back(folder);
      absl::StrAppend(&folder, "/", child);
    }
  }
  return folders;
}

std::optional<int> QuotaOfGroup(const std::string& folder) {
  // "QUOTA PERIOD" in version 2, and a file for each in version 1.
  std::string text = ReadText(folder + "/cpu.max");
  if (text.empty()) {
    text = absl::StrCat(ReadText(folder + "/cpu.cfs_quota_us"), " ",
                        ReadText(folder + "/cpu.cfs_period_us"));
  }
  char* rest = nullptr;
  const int64_t quota = std::strtoll(text.c_str(), &rest, 10);
  const int64_t period = std::strtoll(rest, nullptr, 10);
  if (quota < 1 || period < 1) return std::nullopt;
  return static_cast<int>(std::clamp<int64_t>(quota / period, 1, INT_MAX));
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

std::optional<int> CpuQuota(const char* root) try {
  std::optional<int> least;
  for (const std::string& folder : GroupFolders(root)) {
    const std::optional<int> quota = QuotaOfGroup(root + folder);
    if (quota.has_value()) least = std::min(*quota, least.value_or(INT_MAX));
  }
  return least;
} catch (const std::bad_alloc&) {
  return 1;
}

#ifdef __aarch64__
bool CpuHasDotProducts() { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }
#elif defined(__arm__)
bool CpuHasNeon() {
  constexpr unsigned kNeon = 1
                             << 12;  // Each C library has its own name for it.
  return (getauxval(AT_HWCAP) & kNeon) != 0;
}
#endif

absl::Status PinThread(std::thread& thread, int cpu) {
  cpu_set_t cpus{};  // The kernel refuses it if it stays empty.
  if (cpu >= 0 && cpu < CPU_SETSIZE) CPU_SET(cpu, &cpus);
#ifdef __ANDROID__
  const pid_t id = pthread_gettid_np(thread.native_handle());
  const int error = sched_setaffinity(id, sizeof(cpus), &cpus) == 0 ? 0 : errno;
#else
  const int error =
      pthread_setaffinity_np(thread.native_handle(), sizeof(cpus), &cpus);
#endif
  return absl::ErrnoToStatus(
      error, absl::StrCat("cannot pin a worker to CPU ", cpu,
                          error == EINVAL ? ", which this process lacks" : ""));
}

void SleepWhileEqual(std::atomic<uint32_t>& word, uint32_t expected) {
  syscall(SYS_futex, &word, kFutexWait, expected, nullptr, nullptr, 0);
}

void WakeAll(std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, kFutexWake, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace sparse_matmul::internal
