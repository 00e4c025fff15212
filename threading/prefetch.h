// Hints that start moving cache lines from another core, all at once. Left to
// the loads and stores that need them, they would move a few at a time.

#ifndef THREADING_PREFETCH_H_
#define THREADING_PREFETCH_H_

#include <algorithm>
#include <cstddef>

#include "sparse_matmul/internal/aligned_vector.h"

namespace sparse_matmul::internal {

// More would push out of the level 1 cache what came first.
inline constexpr size_t kMaxPrefetchBytes = 8 << 10;

inline void PrefetchToRead(const void* first, size_t bytes) {
  for (size_t i = 0; i < std::min(bytes, kMaxPrefetchBytes); i += kCacheLine) {
    __builtin_prefetch(static_cast<const char*>(first) + i);
  }
}

inline void PrefetchToWrite(const void* first, size_t bytes) {
  for (size_t i = 0; i < std::min(bytes, kMaxPrefetchBytes); i += kCacheLine) {
    const char* line = static_cast<const char*>(first) + i;
#ifdef __x86_64__
    // The builtin would only read. CPUs that lack this treat it as a no-op.
    asm volatile("prefetchw (%0)" : : "r"(line));
#else
    __builtin_prefetch(line, 1);
#endif
  }
}

}  // namespace sparse_matmul::internal

#endif  // THREADING_PREFETCH_H_
