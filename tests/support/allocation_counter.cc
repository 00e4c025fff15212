#include "tests/support/allocation_counter.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

using std::align_val_t;
using std::nothrow_t;

thread_local int64_t allocations = 0;
thread_local int64_t failing_allocation = 0;

void* TryAllocate(size_t size, align_val_t alignment = {}) {
  if (++allocations == failing_allocation) return nullptr;
  const size_t boundary =
      std::max(static_cast<size_t>(alignment), alignof(std::max_align_t));
#ifdef _WIN32
  void* memory = _aligned_malloc(size, boundary);
#else
  void* memory = nullptr;
  if (posix_memalign(&memory, boundary, size) != 0) std::abort();
#endif
  return memory;
}

void Free(void* memory) {
#ifdef _WIN32
  _aligned_free(memory);
#else
  std::free(memory);
#endif
}

void* Allocate(size_t size, align_val_t alignment = {}) {
  void* memory = TryAllocate(size, alignment);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace

int64_t csrblocksparse::test::AllocationsOnThisThread() { return allocations; }

void csrblocksparse::test::FailAllocationOnThisThread(int64_t count) {
  failing_allocation = count;
}

// The standard library's other forms call these. A sanitizer's do not, so each
// form whose memory can reach one of these is replaced too.
void* operator new(size_t size) { return Allocate(size); }
void* operator new(size_t size, const nothrow_t& /*tag*/) noexcept {
  return TryAllocate(size);
}
void* operator new(size_t size, align_val_t alignment) {
  return Allocate(size, alignment);
}
void* operator new(size_t size, align_val_t alignment,
                   const nothrow_t& /*tag*/) noexcept {
  return TryAllocate(size, alignment);
}

void operator delete(void* memory) noexcept { Free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { Free(memory); }
void operator delete(void* memory, align_val_t /*alignment*/) noexcept {
  Free(memory);
}
void operator delete(void* memory, size_t /*size*/,
                     align_val_t /*alignment*/) noexcept {
  Free(memory);
}
