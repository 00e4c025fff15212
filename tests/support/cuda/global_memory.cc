#include "tests/support/cuda/global_memory.h"

#include <utility>

namespace sparse_matmul::internal::emulation {

void* GlobalMemory::Allocate(size_t bytes) {
  constexpr size_t kAlignment = 256;
  std::vector<uint8_t> storage(bytes + kAlignment, 0xFF);
  uint8_t* const start =
      storage.data() +
      -reinterpret_cast<uintptr_t>(storage.data()) % kAlignment;
  allocations_[reinterpret_cast<uintptr_t>(start)] = {std::move(storage), start,
                                                      bytes};
  return start;
}

bool GlobalMemory::Free(void* pointer) {
  return allocations_.erase(reinterpret_cast<uintptr_t>(pointer)) == 1;
}

uint8_t* GlobalMemory::Find(uint64_t address, size_t bytes) const {
  auto found = allocations_.upper_bound(address);
  if (found == allocations_.begin()) return nullptr;
  const auto& [start, allocation] = *--found;
  const uint64_t offset = address - start;
  return offset + bytes <= allocation.bytes ? allocation.start + offset
                                            : nullptr;
}

}  // namespace sparse_matmul::internal::emulation
