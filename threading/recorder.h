// Rings into which workers copy records as they run, for another thread to read
// later. Debug prints and traces both go through it.

#ifndef THREADING_RECORDER_H_
#define THREADING_RECORDER_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "sparse_matmul/internal/aligned_vector.h"
#include "sparse_matmul/internal/wait.h"

namespace sparse_matmul::internal {

// The time of every record.
inline std::chrono::nanoseconds Now() {
  return std::chrono::steady_clock::now().time_since_epoch();
}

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

  // Room for a record's bytes, or null if it is dropped. The reader sees none
  // of them until `Commit`.
  char* Begin(int ring, RecordKind kind, size_t bytes);
  void Commit(int ring);

  // Records a span that ends now.
  void AddSpan(int ring, SpanStart start);

  // Visits and removes what had been committed when it was called, oldest
  // first.
  void Drain(absl::FunctionRef<void(const Record&)> visit);

  // How many records `ring` has dropped since this was last asked.
  int64_t TakeDropped(int ring) { return rings_[ring].dropped.exchange(0); }

 private:
  struct Header {
    std::chrono::nanoseconds time;
    uint32_t bytes;
    RecordKind kind;
  };

  // Positions count all the bytes that have passed through.
  struct Ring {
    // Twice the capacity, so that a record runs on past the end in one piece.
    AlignedVector<char> memory;
    alignas(kFalseSharingRange) std::atomic<uint64_t> committed{0};
    uint64_t begun = 0;
    std::atomic<int64_t> dropped{0};
    alignas(kFalseSharingRange) std::atomic<uint64_t> read{0};
    uint64_t read_until = 0;
  };

  char* At(Ring& ring, uint64_t position) const {
    return &ring.memory[position & (capacity_ - 1)];
  }

  size_t capacity_ = 1;  // A power of two.
  std::vector<Ring> rings_;
};

}  // namespace sparse_matmul::internal

#endif  // THREADING_RECORDER_H_
