// The parts of platform.h that standard C++ does on every system.

#include <algorithm>
#include <bitset>
#include <new>
#include <system_error>
#include <utility>

#include "numerics/platform/platform.h"

namespace sparse_matmul::internal {

absl::StatusOr<std::thread> StartThread(std::function<void()> body) {
  if constexpr (kHasThreads) {
    try {
      return std::thread(std::move(body));
    } catch (const std::system_error& error) {
      return absl::ResourceExhaustedError(error.what());
    }
  }
  return absl::ResourceExhaustedError("this build has no threads");
}

CpuSet AllCpus() {
  CpuSet cpus{};
  const size_t count = std::clamp<size_t>(std::thread::hardware_concurrency(),
                                          1, 64 * cpus.size());
  for (size_t cpu = 0; cpu < count; ++cpu)
    cpus[cpu / 64] |= uint64_t{1} << cpu % 64;
  return cpus;
}

int AvailableCpus() {
  int count = 0;
  for (const uint64_t word : CpusOfThisThread()) {
    count += static_cast<int>(std::bitset<64>(word).count());
  }
  return count;
}

void ForgetThread(std::thread& thread) { new (&thread) std::thread; }

}  // namespace sparse_matmul::internal
