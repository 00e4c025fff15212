// A std::vector that has its cache lines to itself.

#ifndef SPARSE_MATMUL_INTERNAL_ALIGNED_VECTOR_H_
#define SPARSE_MATMUL_INTERNAL_ALIGNED_VECTOR_H_

#include <cstddef>
#include <new>
#include <vector>

namespace sparse_matmul::internal {

inline constexpr size_t kCacheLine = 64;

// A count of floats, rounded up to fill cache lines.
constexpr size_t WholeLines(size_t floats) {
  constexpr size_t kLine = kCacheLine / sizeof(float);
  return (floats + kLine - 1) / kLine * kLine;
}

template <typename T>
struct CacheLineAllocator {
  using value_type = T;

  CacheLineAllocator() = default;
  template <typename U>
  explicit CacheLineAllocator(const CacheLineAllocator<U>& /*other*/) {}

  T* allocate(size_t count) {
    const size_t lines = (count * sizeof(T) + kCacheLine - 1) / kCacheLine;
    return static_cast<T*>(
        ::operator new (lines* kCacheLine, std::align_val_t{kCacheLine}));
  }

  void deallocate(T* data, size_t /*count*/) {
    ::operator delete (data, std::align_val_t{kCacheLine});
  }

  bool operator==(CacheLineAllocator /*other*/) const { return true; }
  bool operator!=(CacheLineAllocator /*other*/) const { return false; }
};

template <typename T>
using AlignedVector = std::vector<T, CacheLineAllocator<T>>;

}  // namespace sparse_matmul::internal

#endif  // SPARSE_MATMUL_INTERNAL_ALIGNED_VECTOR_H_
