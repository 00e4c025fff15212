// The rounding rules of integers and fixed point, stated once in scalar code.
// The vector kernels give the same bits.

#ifndef SPARSE_MATMUL_INTERNAL_ROUNDING_H_
#define SPARSE_MATMUL_INTERNAL_ROUNDING_H_

#include <algorithm>
#include <cstdint>
#include <limits>

namespace sparse_matmul::internal {

template <typename Int>
constexpr Int DivideRoundingUp(Int count, int divisor) {
  return (count + divisor - 1) / divisor;
}

template <typename Int>
constexpr Int Saturate(int64_t value) {
  return static_cast<Int>(std::clamp<int64_t>(
      value, std::numeric_limits<Int>::min(), std::numeric_limits<Int>::max()));
}

// The nearest `Int`, with ties away from zero. NaN becomes zero.
template <typename Int>
constexpr Int RoundAndSaturate(double value) {
  constexpr Int kMin = std::numeric_limits<Int>::min();
  constexpr Int kMax = std::numeric_limits<Int>::max();
  if (value >= 0) return value < kMax ? static_cast<Int>(value + 0.5) : kMax;
  if (value < 0) return value > kMin ? static_cast<Int>(value - 0.5) : kMin;
  return 0;
}

// The nearest `Int` to `value / 2^shift`, with ties upwards. `shift` is in
// [-31, 31].
template <typename Int>
constexpr Int Rescale(int32_t value, int shift) {
  if (shift <= 0) return Saturate<Int>(value * (int64_t{1} << -shift));
  return Saturate<Int>((value + (int64_t{1} << (shift - 1))) >> shift);
}

}  // namespace sparse_matmul::internal

#endif  // SPARSE_MATMUL_INTERNAL_ROUNDING_H_
