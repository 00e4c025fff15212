#include "sparse_matmul/numerics/float16_types.h"

#include <cstdint>

#include "absl/base/casts.h"

namespace csrblocksparse {
namespace {

constexpr uint32_t kMagnitudeMask = 0x7FFFFFFF;
constexpr uint32_t kInfinity = 0x7F800000;

// `bits / 2^shift`, rounded to nearest with ties to even.
uint32_t ShiftToEven(uint32_t bits, uint32_t shift) {
  const uint32_t odd = (bits >> shift) & 1;
  return (bits + (1U << (shift - 1)) - 1 + odd) >> shift;
}

uint32_t Fp16Magnitude(uint32_t magnitude) {
  const uint32_t exponent = magnitude >> 23;
  if (magnitude > kInfinity) return 0x7E00;
  if (exponent > 127 + 15) return 0x7C00;
  // A carry out of the fraction raises the exponent, up to infinity.
  if (exponent >= 127 - 14) {
    return ShiftToEven(magnitude - ((127U - 15U) << 23), 13);
  }
  if (exponent < 127 - 25) return 0;
  const uint32_t significand = (magnitude & 0x7FFFFF) | 0x800000;
  return ShiftToEven(significand, 126 - exponent);
}

}  // namespace

bfloat16::bfloat16(float value) {
  const auto bits = absl::bit_cast<uint32_t>(value);
  const bool is_nan = (bits & kMagnitudeMask) > kInfinity;
  bits_ = static_cast<uint16_t>(is_nan ? (bits >> 16) | 0x40
                                       : ShiftToEven(bits, 16));
}

fp16::fp16(float value) {
  const auto bits = absl::bit_cast<uint32_t>(value);
  bits_ = static_cast<uint16_t>(((bits >> 16) & 0x8000) |
                                Fp16Magnitude(bits & kMagnitudeMask));
}

}  // namespace csrblocksparse
