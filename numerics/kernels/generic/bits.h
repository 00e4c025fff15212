// Casts, loads and stores for the ISAs' primitives. They are static, so that
// the copies compiled for one target never serve another.

#ifndef NUMERICS_KERNELS_GENERIC_BITS_H_
#define NUMERICS_KERNELS_GENERIC_BITS_H_

#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal {

// One vector as another of the same size.
template <typename To, typename From>
static SM_INLINE To As(From v) {
  return reinterpret_cast<To>(v);
}

template <typename T>
static SM_INLINE T Read(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof(value));
  return value;
}

template <typename T>
static SM_INLINE void Write(void* to, T value) {
  std::memcpy(to, &value, sizeof(value));
}

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_BITS_H_
