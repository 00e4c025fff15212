// The kernels that carry floats into a fixed16 product.

#ifndef NUMERICS_KERNELS_GENERIC_SCALING_H_
#define NUMERICS_KERNELS_GENERIC_SCALING_H_

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/vector_math.h"

namespace sparse_matmul::internal {

template <typename Isa>
struct Scaling {
  using V = VectorMath<Isa>;

  // Compares bit patterns, which order as magnitudes do and put NaN on top.
  static float MaxMagnitude(const float* values, int count) {
    auto largest = V::Splat(0);
    V::ForEachVector(0, count, [&](ptrdiff_t i, int n) SM_INLINED {
      largest = V::Max(largest, V::MagnitudeBits(V::Load(values + i, n)));
    });
    return absl::bit_cast<float>(V::LargestWord(largest));
  }

  static void QuantizeUnit(const float* values, int count, float scale,
                           int16_t* out) {
    V::ForEachVector(0, count, [&](ptrdiff_t i, int n) SM_INLINED {
      const auto bounded = V::Clamp(V::Load(values + i, n), -1, 1);
      V::Store(V::ToInts(V::Multiply(bounded, V::Splat(scale))), out + i,
               kWordsInVector);
    });
  }

  static void Quantize(const float* values, int count, float scale,
                       int16_t* out) {
    V::ForEachVector(0, count, [&](ptrdiff_t i, int n) SM_INLINED {
      const auto scaled = V::Multiply(V::Load(values + i, n), V::Splat(scale));
      V::Store(V::ToInts(scaled), out + i, kWordsInVector);
    });
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_SCALING_H_
