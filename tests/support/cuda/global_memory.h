// The emulated GPU's allocations. An address is that of the host's memory.

#ifndef TESTS_SUPPORT_CUDA_GLOBAL_MEMORY_H_
#define TESTS_SUPPORT_CUDA_GLOBAL_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace sparse_matmul::internal::emulation {

class GlobalMemory {
 public:
  // Aligned to 256 bytes, with every bit set: NaN in the float formats.
  void* Allocate(size_t bytes);

  // Returns whether `pointer` was allocated.
  bool Free(void* pointer);

  // The memory at `address`, or null unless one allocation has all `bytes`.
  uint8_t* Find(uint64_t address, size_t bytes) const;

  int allocations() const { return allocations_.size(); }

 private:
  struct Allocation {
    std::vector<uint8_t> storage;
    uint8_t* start;
    size_t bytes;
  };

  std::map<uint64_t, Allocation> allocations_;
};

}  // namespace sparse_matmul::internal::emulation

#endif  // TESTS_SUPPORT_CUDA_GLOBAL_MEMORY_H_
