#include "threading/recorder.h"

#include <cstring>

namespace sparse_matmul::internal {

SpanStart Record::span_start() const {
  SpanStart start{};
  std::memcpy(&start, bytes.data(), sizeof(start));
  return start;
}

Recorder::Recorder(int rings, size_t bytes) : rings_(rings) {
  while (capacity_ < bytes) capacity_ *= 2;
  for (Ring& ring : rings_) ring.memory = AlignedVector<char>(2 * capacity_);
}

char* Recorder::Begin(int ring, RecordKind kind, size_t bytes) {
  Ring& self = rings_[ring];
  const uint64_t start = self.committed.load(std::memory_order_relaxed);
  const uint64_t used = start - self.read.load(std::memory_order_acquire);
  if (bytes > capacity_ || RoomFor(bytes) > capacity_ - used) {
    self.dropped.fetch_add(1, std::memory_order_relaxed);
    return nullptr;
  }
  self.begun = start + RoomFor(bytes);
  const Header header{Now(), static_cast<uint32_t>(bytes), kind};
  std::memcpy(At(self, start), &header, sizeof(header));
  return At(self, start) + sizeof(header);
}

void Recorder::Commit(int ring) {
  rings_[ring].committed.store(rings_[ring].begun, std::memory_order_release);
}

void Recorder::AddSpan(int ring, SpanStart start) {
  char* const bytes = Begin(ring, RecordKind::kSpan, sizeof(start));
  if (bytes == nullptr) return;
  std::memcpy(bytes, &start, sizeof(start));
  Commit(ring);
}

void Recorder::Drain(absl::FunctionRef<void(const Record&)> visit) {
  for (Ring& ring : rings_)
    ring.read_until = ring.committed.load(std::memory_order_acquire);
  while (true) {
    Record oldest{-1, {}, std::chrono::nanoseconds::max(), {}};
    for (int i = 0; i < rings(); ++i) {
      const uint64_t read = rings_[i].read.load(std::memory_order_relaxed);
      if (read == rings_[i].read_until) continue;
      const char* const start = At(rings_[i], read);
      Header header{};
      std::memcpy(&header, start, sizeof(header));
      if (header.time < oldest.time) {
        oldest = {i, header.kind, header.time,
                  absl::MakeSpan(start + sizeof(header), header.bytes)};
      }
    }
    if (oldest.ring < 0) return;
    visit(oldest);
    rings_[oldest.ring].read.fetch_add(RoomFor(oldest.bytes.size()),
                                       std::memory_order_release);
  }
}

}  // namespace sparse_matmul::internal
