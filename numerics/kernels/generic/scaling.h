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
    const auto* bits = reinterpret_cast<const int32_t*>(values);
    const auto magnitude = V::Splat(std::numeric_limits<int32_t>::max());
    auto largest = V::Splat(0);
    for (int i = 0; i < count; i += kWordsInVector) {
      largest =
          V::Max(largest, V::And(V::Load(bits + i, count - i), magnitude));
    }
    int32_t words[kWordsInVector];
    V::Store(largest, words, kWordsInVector);
    int32_t result = 0;
    for (const int32_t word : words) result = std::max(result, word);
    return absl::bit_cast<float>(result);
  }

  static void Quantize(const float* values, int count, float scale,
                       int16_t* out) {
    for (int i = 0; i < count; i += kWordsInVector) {
      const int left = count - i;
      V::Store(
          V::ToInts(V::Multiply(V::Load(values + i, left), V::Splat(scale))),
          out + i, left);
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
