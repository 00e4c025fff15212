// The kernels that carry floats into an integer product.

#ifndef NUMERICS_KERNELS_GENERIC_SCALING_H_
#define NUMERICS_KERNELS_GENERIC_SCALING_H_

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/vector_math.h"

namespace sparse_matmul::internal {

template <typename Isa>
struct Scaling {
  using V = VectorMath<Isa>;

  static float MaxMagnitude(const float* values, int count) {
    return FindPeak(count, [&](ptrdiff_t i, int n)
                               SM_INLINED { return V::Load(values + i, n); });
  }

  static float EvenOut(const float* values, const float* offsets,
                       const float* scales, int count, float* out) {
    return FindPeak(count, [&](ptrdiff_t i, int n) SM_INLINED {
      auto v = V::Load(values + i, n);
      if (offsets != nullptr) v = V::Subtract(v, V::Load(offsets + i, n));
      v = V::Multiply(v, V::Load(scales + i, n));
      V::Store(v, out + i, V::kWords);
      return v;
    });
  }

  // Compares bit patterns, which order as magnitudes do and put NaN on top.
  template <typename Function>
  static SM_INLINE float FindPeak(int count, Function vector_at) {
    constexpr ptrdiff_t kChains = 4;
    const auto bits_at = [&](ptrdiff_t i, int n) SM_INLINED {
      return V::MagnitudeBits(vector_at(i, n));
    };
    typename Isa::Ints chains[kChains] = {};
    ptrdiff_t first = 0;
    for (; first + kChains * V::kWords <= count; first += kChains * V::kWords) {
      SM_UNROLL
      for (ptrdiff_t c = 0; c < kChains; ++c)
        chains[c] =
            V::Max(chains[c], bits_at(first + c * V::kWords, V::kWords));
    }
    auto largest =
        V::Max(V::Max(chains[0], chains[1]), V::Max(chains[2], chains[3]));
    V::ForEachVector(first, count, [&](ptrdiff_t i, int n) SM_INLINED {
      largest = V::Max(largest, bits_at(i, n));
    });
    return absl::bit_cast<float>(V::LargestWord(largest));
  }

  static bool IsFinite(const float* values, Extent extent) {
    // NaN is not less than anything.
    if (extent.rows == 1)
      return MaxMagnitude(values, extent.count) < V::kInfinity;
    auto largest = V::Splat(0);
    V::ForEachVector(0, extent.count, [&](ptrdiff_t i, int n) SM_INLINED {
      for (ptrdiff_t row = 0; row < extent.rows; ++row) {
        const auto v = V::Load(values + row * extent.stride + i, n);
        largest = V::Max(largest, V::MagnitudeBits(v));
      }
    });
    return Isa::LargestWord(largest) < absl::bit_cast<int32_t>(V::kInfinity);
  }

  static void Quantize(const float* values, int count, float scale,
                       int16_t* out) {
    V::ForEachVector(0, count, [&](ptrdiff_t i, int n) SM_INLINED {
      const auto scaled = V::Multiply(V::Load(values + i, n), V::Splat(scale));
      V::Store(V::ToInts(scaled), out + i, V::kWords);
    });
  }

  static void QuantizeBytes(const float* values, int count, float scale,
                            uint8_t* out) {
    V::ForEachVector(0, count, [&](ptrdiff_t i, int n) SM_INLINED {
      const auto scaled = V::Multiply(V::Load(values + i, n), V::Splat(scale));
      V::StoreLowBytes(V::Add(V::ToInts(scaled), V::Splat(Isa::kInt8Offset)),
                       out + i);
    });
  }

  static void QuantizeHalves(const float* values, int count, float scale,
                             float low_scale, int16_t* high, int16_t* low) {
    V::ForEachVector(0, count, [&](ptrdiff_t i, int n) SM_INLINED {
      const auto scaled = V::Multiply(V::Load(values + i, n), V::Splat(scale));
      const auto whole = V::ToInts(scaled);
      const auto rest = V::Subtract(scaled, V::ToFloats(whole));
      V::Store(whole, high + i, V::kWords);
      V::Store(V::ToInts(V::Multiply(rest, V::Splat(low_scale))), low + i,
               V::kWords);
    });
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_SCALING_H_
