// Sine, cosine and arctangent, under the rules of vector_math.h. Each is within
// 3e-7.

#ifndef NUMERICS_KERNELS_GENERIC_TRIGONOMETRY_H_
#define NUMERICS_KERNELS_GENERIC_TRIGONOMETRY_H_

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/vector_math.h"

namespace sparse_matmul::internal {

template <typename Isa>
class Trigonometry {
 public:
  using Floats = typename Isa::Floats;

  static SM_INLINE Floats Sin(Floats x) { return Wave(x, 0); }
  static SM_INLINE Floats Cos(Floats x) { return Wave(x, 0.5F); }

  static SM_INLINE Floats Atan(Floats x) {
    const Floats size = V::Abs(x);
    const Floats zero = V::Splat(0.0F);
    const Floats one = V::Splat(1.0F);
    // Turns it back by the nearest of 0, 45 and 90 degrees.
    const auto by_angle = [&](Floats low, Floats middle,
                              Floats high) SM_INLINED {
      return V::IfLess(V::Splat(2.41421356F), size, high,
                       V::IfLess(V::Splat(0.41421356F), size, middle, low));
    };
    const Floats t =
        V::Divide(by_angle(size, V::Subtract(size, one), V::Splat(-1.0F)),
                  by_angle(one, V::Add(size, one), size));
    const Floats series = V::Polynomial(
        V::Multiply(t, t), {1.0F / 17, -1.0F / 15, 1.0F / 13, -1.0F / 11,
                            1.0F / 9, -1.0F / 7, 1.0F / 5, -1.0F / 3, 1});
    const Floats y =
        V::Add(by_angle(zero, V::Splat(0.785398163F), V::Splat(1.57079633F)),
               V::Multiply(t, series));
    return V::IfLess(x, zero, V::Negate(y), y);
  }

 private:
  using V = VectorMath<Isa>;

  // Up to here, a count of half turns times a part of pi below is exact.
  static constexpr int32_t kBitsOf8192 = 0x46000000;

  // sin(x + pi * lead).
  static SM_INLINE Floats Wave(Floats x, float lead) {
    if (V::LargestWord(V::MagnitudeBits(x)) >= kBitsOf8192) {
      float angles[V::kWords];
      V::Store(x, angles, V::kWords);
      for (float& angle : angles) angle = WithoutWholeTurns(angle);
      x = V::Load(angles, V::kWords);
    }
    const auto halves = V::ToInts(
        V::Add(V::Multiply(x, V::Splat(0.318309886F)), V::Splat(lead)));
    const Floats count = V::Subtract(V::ToFloats(halves), V::Splat(lead));
    x = V::Subtract(x, V::Multiply(count, V::Splat(0x1.92p1F)));
    x = V::Subtract(x, V::Multiply(count, V::Splat(0x1.fb4p-11F)));
    x = V::Subtract(x, V::Multiply(count, V::Splat(1.50995799e-7F)));
    const Floats square = V::Multiply(x, x);
    const Floats rest = V::Polynomial(
        square, {1.0F / 6227020800.0F, -1.0F / 39916800, 1.0F / 362880,
                 -1.0F / 5040, 1.0F / 120, -1.0F / 6, 0});
    const Floats y = V::Clamp(V::Add(x, V::Multiply(x, rest)), -1, 1);
    const Floats odd = V::ToFloats(V::And(halves, V::Splat(1)));
    return V::IfLess(V::Splat(0.0F), odd, V::Negate(y), y);
  }

  // Leaves an angle below 8192 as it is. A larger float is a whole number times
  // a power of two, so only 64 bits of 1 / 2pi decide its part of a turn.
  [[gnu::noinline]] static float WithoutWholeTurns(float angle) {
    // 1 / 2pi, from 64 places before the binary point.
    constexpr uint64_t kTurn[] = {0, 0x28BE60DB9391054A, 0x7F09D5F47D4D3770,
                                  0x36D8A5664F10E410};
    const int32_t bits = absl::bit_cast<int32_t>(angle) & 0x7FFFFFFF;
    if (bits < kBitsOf8192) return angle;
    if (bits >= 0x7F800000) return std::numeric_limits<float>::quiet_NaN();
    const int first = (bits >> 23) - 150 + 64;
    const uint64_t window = kTurn[first / 64] << first % 64 |
                            kTurn[first / 64 + 1] >> 1 >> (63 - first % 64);
    const auto part =
        static_cast<int64_t>(window * ((bits & 0x7FFFFF) | 0x800000));
    const auto rest = static_cast<float>(static_cast<double>(part) *
                                         (6.283185307179586 * 0x1p-64));
    return angle < 0 ? -rest : rest;
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_TRIGONOMETRY_H_
