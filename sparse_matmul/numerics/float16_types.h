// The two 16-bit float formats. They are for storage: arithmetic is in float.

#ifndef SPARSE_MATMUL_NUMERICS_FLOAT16_TYPES_H_
#define SPARSE_MATMUL_NUMERICS_FLOAT16_TYPES_H_

#include <cstdint>

#include "absl/base/casts.h"
#include "sparse_matmul/export.h"

namespace csrblocksparse {

// The upper half of a float: its whole range, with 8 significant bits.
class bfloat16 {
 public:
  bfloat16() = default;

  // Takes `bits` as the stored pattern.
  explicit constexpr bfloat16(uint16_t bits) : bits_(bits) {}

  // Rounds to nearest, ties to even.
  SPARSE_MATMUL_EXPORT explicit bfloat16(float value);

  explicit operator float() const {
    return absl::bit_cast<float>(uint32_t{bits_} << 16);
  }

  constexpr uint16_t raw_val() const { return bits_; }

 private:
  uint16_t bits_ = 0;
};

// IEEE 754 binary16: up to 65504, with 11 significant bits.
class fp16 {
 public:
  fp16() = default;

  // Takes `bits` as the stored pattern.
  explicit constexpr fp16(uint16_t bits) : bits_(bits) {}

  // Rounds to nearest, ties to even. Values past the range become infinite.
  SPARSE_MATMUL_EXPORT explicit fp16(float value);

  explicit operator float() const {
    const uint32_t sign = (bits_ & 0x8000U) << 16;
    const uint32_t magnitude = bits_ & 0x7FFFU;
    uint32_t widened = (magnitude << 13) + ((127U - 15U) << 23);
    if (magnitude >= 0x7C00U) {  // Infinity or NaN.
      widened |= 0x7F800000U;
    } else if (magnitude < 0x0400U) {  // Zero or subnormal.
      widened =
          absl::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    }
    return absl::bit_cast<float>(sign | widened);
  }

  constexpr uint16_t raw_val() const { return bits_; }

 private:
  uint16_t bits_ = 0;
};

}  // namespace csrblocksparse

#endif  // SPARSE_MATMUL_NUMERICS_FLOAT16_TYPES_H_
