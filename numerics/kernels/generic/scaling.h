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
    V::ForEachVector(0, count, [&](ptrdiff_t i, int n) SM_INLINED {
      largest = V::Max(largest, V::MagnitudeBits(V::Load(values + i, n)));
    });
    return absl::bit_cast<float>(V::LargestWord(largest));
  }

  static void Quantize(const float* values, int count, float scale,
                       int16_t* out) {
    V::ForEachVector(0, count, [&](ptrdiff_t i, int n) SM_INLINED {
      const auto scaled = V::Multiply(V::Load(values + i, n), V::Splat(scale));
      V::Store(V::ToInts(scaled), out + i, kWordsInVector);
    });
  }

  static void Dequantize(const int32_t* sums, const float* row_scales,
                         float scale, const float* bias, int count,
                         float* out) {
    V::ForEachVector(0, count, [&](ptrdiff_t i, int n) SM_INLINED {
      const auto unit =
          V::Multiply(V::Load(row_scales + i, n), V::Splat(scale));
      const auto product = V::Multiply(V::ToFloats(V::Load(sums + i, n)), unit);
      V::Store(V::Add(product, V::Load(bias + i, n)), out + i, n);
    });
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_SCALING_H_
