#include "threading/recorder.h"

#include <algorithm>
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

void Recorder::AddSpan(int ring, SpanStart start) {
  char* const bytes =
      Begin(rings_[ring], RecordKind::kSpan, Now().count(), sizeof(start));
  if (bytes == nullptr) return;
  std::memcpy(bytes, &start, sizeof(start));
  Commit(ring);
}

void Recorder::Drain(absl::FunctionRef<void(const Record&)> visit) {
  for (Ring& ring : rings_)
    ring.read_until = ring.committed.load(std::memory_order_acquire);
  const Moment now;
  const double tick =
      static_cast<double>((now.time - made_.time).count()) /
      static_cast<double>(std::max<int64_t>(now.ticks - made_.ticks, 1));
  const auto time_of = [&](const Header& header) {
    if (header.kind == RecordKind::kSpan)
      return std::chrono::nanoseconds(header.stamp);
    const double age = tick * static_cast<double>(now.ticks - header.stamp);
    return now.time - std::chrono::nanoseconds(static_cast<int64_t>(age));
  };
  while (true) {
    Record oldest{-1, {}, {}, {}};
    for (int i = 0; i < rings(); ++i) {
      const uint64_t read = rings_[i].read.load(std::memory_order_relaxed);
      if (read == rings_[i].read_until) continue;
      const char* const start = At(rings_[i], read);
      Header header{};
      std::memcpy(&header, start, sizeof(header));
      const std::chrono::nanoseconds time = time_of(header);
      if (oldest.ring < 0 || time < oldest.time) {
        oldest = {i, header.kind, time,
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
