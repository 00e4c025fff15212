// Rings into which workers copy records as they run, for another thread to read
// later. Debug prints and traces both go through it.

#ifndef THREADING_RECORDER_H_
#define THREADING_RECORDER_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "numerics/platform/platform.h"
#include "sparse_matmul/internal/aligned_vector.h"
#include "sparse_matmul/internal/wait.h"

namespace sparse_matmul::internal {

enum class RecordKind : uint8_t { kLine, kSpan };

// What a record of kind kSpan holds. It ends at the record's time.
struct SpanStart {
  std::chrono::nanoseconds time;
  int64_t label;  // Agreed between the writer and the reader.
};

struct Record {
  int ring;
  RecordKind kind;
  std::chrono::nanoseconds time;
  absl::Span<const char> bytes;

  SpanStart span_start() const;
};

// Each ring has one writer at a time, and all have one reader. A writer never
// waits or allocates: it drops a record that does not fit, and counts it.
class Recorder {
 public:
  // What a record of `bytes` takes of a ring.
  static constexpr size_t RoomFor(size_t bytes) {
    return (sizeof(Header) + bytes + 7) / 8 * 8;
  }

  // Each ring holds at least `bytes`, and has no page fault left to take.
  Recorder(int rings, size_t bytes);

  int rings() const { return static_cast<int>(rings_.size()); }

  // Room for a line's bytes, or null if it is dropped. The reader sees none of
  // them until `Commit`.
  char* BeginLine(int ring, size_t bytes) {
    return Begin(rings_[ring], RecordKind::kLine, Ticks(), bytes);
  }
  void Commit(int ring) {
    rings_[ring].committed.store(rings_[ring].begun, std::memory_order_release);
  }

  // Records a span that ends now.
  void AddSpan(int ring, SpanStart start);

  // Visits and removes what had been committed when it was called, oldest
  // first.
  void Drain(absl::FunctionRef<void(const Record&)> visit);

  // How many records `ring` has dropped since this was last asked.
  int64_t TakeDropped(int ring) { return rings_[ring].dropped.exchange(0); }

 private:
  struct Header {
    // Nanoseconds for a span. Ticks, which are cheaper, do for ordering lines.
    int64_t stamp;
    uint32_t bytes;
    RecordKind kind;
  };

  // One moment by both measures. A line's time is interpolated between two.
  struct Moment {
    std::chrono::nanoseconds time = Now();
    int64_t ticks = Ticks();
  };

  // Positions count all the bytes that have passed through.
  struct Ring {
    // Twice the capacity, so that a record runs on past the end in one piece.
    alignas(kFalseSharingRange) AlignedVector<char> memory;
    std::atomic<uint64_t> committed{0};
    uint64_t begun = 0;
    std::atomic<int64_t> dropped{0};
    alignas(kFalseSharingRange) std::atomic<uint64_t> read{0};
    uint64_t read_until = 0;
  };

  char* At(Ring& ring, uint64_t position) const {
    return &ring.memory[position & (capacity_ - 1)];
  }

  char* Begin(Ring& ring, RecordKind kind, int64_t stamp, size_t bytes) const {
    const uint64_t start = ring.committed.load(std::memory_order_relaxed);
    const uint64_t used = start - ring.read.load(std::memory_order_acquire);
    if (bytes > capacity_ || RoomFor(bytes) > capacity_ - used) {
      ring.dropped.fetch_add(1, std::memory_order_relaxed);
      return nullptr;
    }
    ring.begun = start + RoomFor(bytes);
    const Header header{stamp, static_cast<uint32_t>(bytes), kind};
    std::memcpy(At(ring, start), &header, sizeof(header));
    return At(ring, start) + sizeof(header);
  }

  size_t capacity_ = 1;  // A power of two.
  std::vector<Ring> rings_;
  const Moment made_;
};

}  // namespace sparse_matmul::internal

#endif  // THREADING_RECORDER_H_
