#include "threading/debug_rings.h"

#include <array>
#include <thread>

#include "numerics/platform/platform.h"

namespace sparse_matmul::internal {
namespace {

// Set while a record is being written. It keeps the recorder alive, and keeps
// out a signal handler or the ring's next owner, which give up and never wait.
struct alignas(kFalseSharingRange) InUse {
  std::atomic<bool> flag{false};
};

// Static, so that a thread which is late for one recorder touches nothing that
// has been freed.
struct Lender {
  std::atomic<bool> taken{false};  // From attaching until detached.
  std::atomic<Recorder*> recorder{nullptr};
  std::atomic<int> rings{0};
  // Apart from the flags, since every thread reads these.
  std::array<std::atomic<uintptr_t>, kMaxDebugRings> owners{};
  std::array<InUse, kMaxDebugRings> in_use{};
  std::atomic<int64_t> ringless{0};
} lender;

// The ring that this thread has, or else the first free one, or -1.
int ClaimRing(int rings) {
  const uintptr_t me = CurrentThread();
  for (int i = 0; i < rings; ++i) {
    uintptr_t owner = lender.owners[i].load(std::memory_order_relaxed);
    if (owner == me ||
        (owner == 0 && lender.owners[i].compare_exchange_strong(owner, me)))
      return i;
  }
  return -1;
}

void FreeAllRings() {
  for (std::atomic<uintptr_t>& owner : lender.owners) owner.store(0);
}

}  // namespace

bool AttachRecorder(Recorder& recorder, unsigned watch) {
  if (lender.taken.exchange(true)) return false;
  FreeAllRings();
  // A write that changes nothing, so that no record takes the page fault.
  for (int i = 0; i < recorder.rings(); ++i) {
    bool idle = false;
    lender.in_use[i].flag.compare_exchange_strong(idle, false);
  }
  lender.ringless.store(0);
  lender.recorder.store(&recorder);
  lender.rings.store(recorder.rings());
  watched.bits.store(watch);
  return true;
}

int64_t DetachRecorder() {
  watched.bits.store(0);
  lender.rings.store(0);
  // A writer either sees this, or has already set its flag.
  lender.recorder.store(nullptr);
  for (const InUse& ring : lender.in_use) {
    while (ring.flag.load()) std::this_thread::yield();
  }
  const int64_t ringless = lender.ringless.load();
  lender.taken.store(false);
  return ringless;
}

int64_t TakeRinglessRecords() {
  const int64_t count = lender.ringless.exchange(0);
  if (count > 0) FreeAllRings();
  return count;
}

OwnRing::OwnRing() {
  const int rings = lender.rings.load();
  if (rings == 0) return;
  const int index = ClaimRing(rings);
  if (index < 0 || lender.in_use[index].flag.exchange(true)) {
    lender.ringless.fetch_add(1, std::memory_order_relaxed);
    return;
  }
  index_ = index;
  Recorder* const recorder = lender.recorder.load();
  // It may be a later and smaller one than `rings` came from.
  if (recorder != nullptr && index < recorder->rings()) recorder_ = recorder;
}

OwnRing::~OwnRing() {
  if (index_ >= 0)
    lender.in_use[index_].flag.store(false, std::memory_order_release);
}

void ScopedSpan::Finish() const {
  const OwnRing ring;
  if (ring.recorder() != nullptr && Watching(kWatchSpans))
    ring.recorder()->AddSpan(ring.index(), {start_, static_cast<int>(label_)});
}

}  // namespace sparse_matmul::internal
