// Lends the rings of a running DebugLog to whichever threads record something.
//
// A thread finds its ring by its identity, and keeps nothing in thread-local
// storage, whose first use may allocate in a library that was loaded late.

#ifndef THREADING_DEBUG_RINGS_H_
#define THREADING_DEBUG_RINGS_H_

#include <atomic>
#include <chrono>
#include <cstdint>

#include "sparse_matmul/internal/wait.h"
#include "threading/recorder.h"

namespace sparse_matmul::internal {

inline constexpr int kMaxDebugRings = 1024;

// What is being recorded, as a set of bits.
enum Watch : unsigned {
  kWatchLines = 1,
  kWatchSpans = 2,
  kWatchSaturation = 4
};

// Steps read it, so nothing that changes often shares its line.
struct alignas(kFalseSharingRange) Watched {
  std::atomic<unsigned> bits{0};
};
inline Watched watched;

inline bool Watching(unsigned any_of) {
  return (watched.bits.load(std::memory_order_relaxed) & any_of) != 0;
}

// Returns false if there is another. `recorder` has up to kMaxDebugRings.
bool AttachRecorder(Recorder& recorder, unsigned watch);

// How many records found no ring since this was last asked. If any did, every
// ring is free to be taken again, since its thread may have ended.
int64_t TakeRinglessRecords();

// Returns the last such count, once no thread is using the attached recorder or
// ever will.
int64_t DetachRecorder();

// The calling thread's ring, for one record. It never waits or allocates.
class OwnRing {
 public:
  OwnRing();
  OwnRing(const OwnRing&) = delete;
  OwnRing& operator=(const OwnRing&) = delete;
  ~OwnRing();

  // Null if none is attached, or if it has no ring to spare.
  Recorder* recorder() const { return recorder_; }
  int index() const { return index_; }

 private:
  Recorder* recorder_ = nullptr;
  int index_ = -1;
};

// The labels of a DebugLog's spans.
enum class SpanLabel : uint8_t { kCompute, kWait };

// Records its own lifetime, if spans are being watched.
class ScopedSpan {
 public:
  explicit ScopedSpan(SpanLabel label) : label_(label) {
    if (Watching(kWatchSpans)) start_ = Now();
  }
  ScopedSpan(const ScopedSpan&) = delete;
  ScopedSpan& operator=(const ScopedSpan&) = delete;
  ~ScopedSpan() {
    if (start_ != kNever) Finish();
  }

 private:
  static constexpr auto kNever = std::chrono::nanoseconds::min();

  void Finish() const;

  const SpanLabel label_;
  std::chrono::nanoseconds start_ = kNever;
};

}  // namespace sparse_matmul::internal

#endif  // THREADING_DEBUG_RINGS_H_
