// macOS and iOS, through their public interfaces alone.

#ifdef __APPLE__

#include <mach/mach_init.h>
#include <mach/semaphore.h>
#include <mach/task.h>
#include <sys/sysctl.h>

#include "numerics/platform/platform.h"
#include "numerics/platform/sleepers.h"

namespace sparse_matmul::internal {
namespace {

// Signalling one never blocks, so an audio thread may.
class MachSemaphore {
 public:
  // A fork's child inherits none. Without one, `Wait` returns at once.
  void Prepare() {
    if (fork_depth_ == ForkDepth()) return;
    semaphore_t made = SEMAPHORE_NULL;
    if (semaphore_create(mach_task_self(), &made, SYNC_POLICY_FIFO, 0) ==
        KERN_SUCCESS) {
      fork_depth_ = ForkDepth();
    }
    port_.store(made);
  }

  void Wait() { semaphore_wait(port_.load()); }
  void Signal() { semaphore_signal(port_.load()); }

 private:
  std::atomic<semaphore_t> port_{SEMAPHORE_NULL};
  int fork_depth_ = -1;
};

Sleepers<MachSemaphore> sleepers;

}  // namespace

CpuSet CpusOfThisThread() { return AllCpus(); }

int CurrentCpu() { return -1; }

std::optional<int> CpuQuota(const char* /*root*/) { return std::nullopt; }

#ifdef __aarch64__
// Systems before macOS 12 and iOS 15 do not say.
bool CpuHasDotProducts() {
  int has = 0;
  size_t size = sizeof(has);
  return sysctlbyname("hw.optional.arm.FEAT_DotProd", &has, &size, nullptr,
                      0) == 0 &&
         has != 0;
}
#endif

absl::Status PinThread(std::thread& /*thread*/, int /*cpu*/) {
  return absl::UnimplementedError("this system cannot pin a worker to a CPU");
}

void SleepWhileEqual(std::atomic<uint32_t>& word, uint32_t expected) {
  sleepers.SleepWhileEqual(word, expected);
}

void WakeAll(std::atomic<uint32_t>& word) { sleepers.WakeAll(word); }

}  // namespace sparse_matmul::internal

#endif  // __APPLE__
