// The kernels that carry floats into and out of a fixed16 product.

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
    for (int i = 0; i < count; i += kWordsInVector) {
      largest =
          V::Max(largest, V::MagnitudeBits(V::Load(values + i, count - i)));
    }
    return absl::bit_cast<float>(V::LargestWord(largest));
  }

  static void Quantize(const float* values, int count, float scale,
                       int16_t* out) {
    for (int i = 0; i < count; i += kWordsInVector) {
      const auto scaled =
          V::Multiply(V::Load(values + i, count - i), V::Splat(scale));
      V::Store(V::ToInts(scaled), out + i, kWordsInVector);
    }
  }

  static void Dequantize(const int32_t* sums, const float* row_scales,
                         float scale, const float* bias, int count,
                         float* out) {
    for (int i = 0; i < count; i += kWordsInVector) {
      const int left = count - i;
      const auto product = V::Multiply(V::ToFloats(V::Load(sums + i, left)),
                                       V::Load(row_scales + i, left));
      V::Store(V::Add(V::Multiply(product, V::Splat(scale)),
                      V::Load(bias + i, left)),
               out + i, left);
    }
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_SCALING_H_
