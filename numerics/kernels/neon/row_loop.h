// The inner loop of a stack's products.

#ifndef NUMERICS_KERNELS_NEON_ROW_LOOP_H_
#define NUMERICS_KERNELS_NEON_ROW_LOOP_H_

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/row_product.h"
#include "numerics/kernels/neon/isa.h"

namespace sparse_matmul::internal {

// Four weights share a register. With one each, the sums would spill. The
// instructions are volatile so that they keep their order.
template <>
struct OwnRowLoop<Neon> : std::true_type {
  // It reads up to three weights past the last.
  template <int kVectors, int kRows>
  static SM_INLINE void AddColumn(const float* input, const float* weights,
                                  Neon::Floats (&sums)[kRows * kVectors]) {
    constexpr int kEarly = std::min(kVectors, 2);  // Vectors that are loaded.
    float32x4_t w[(kRows + 3) / 4];
    SM_UNROLL
    for (int r = 0; r < kRows; r += 4) w[r / 4] = Load(weights + r);
    Neon::Floats x[kVectors];
    SM_UNROLL
    for (int v = 0; v < kEarly; ++v) x[v] = LoadVector(input, v);
    SM_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      AddToRows<kVectors>(x[v], w, v, sums,
                          std::make_integer_sequence<int, kRows>());
      if (v + kEarly < kVectors) x[v + kEarly] = LoadVector(input, v + kEarly);
    }
  }

 private:
  static SM_INLINE float32x4_t Load(const float* from) {
    using Four = float[4];
    float32x4_t v;
    asm volatile("ldr %q0, %1"
                 : "=w"(v)
                 : "m"(*reinterpret_cast<const Four*>(from)));
    return v;
  }

  static SM_INLINE Neon::Floats LoadVector(const float* first, ptrdiff_t v) {
    return {Load(first + v * kWordsInVector),
            Load(first + v * kWordsInVector + 4)};
  }

  template <int kVectors, int... kRows>
  static SM_INLINE void AddToRows(
      Neon::Floats x, const float32x4_t* w, int v, Neon::Floats* sums,
      std::integer_sequence<int, kRows...> /*rows*/) {
    ((sums[kRows * kVectors + v] =
          MultiplyAdd<kRows % 4>(x, w[kRows / 4], sums[kRows * kVectors + v])),
     ...);
  }

  template <int kWord>
  static SM_INLINE Neon::Floats MultiplyAdd(Neon::Floats x, float32x4_t w,
                                            Neon::Floats sum) {
    return {MultiplyAdd<kWord>(x.low, w, sum.low),
            MultiplyAdd<kWord>(x.high, w, sum.high)};
  }

  template <int kWord>
  static SM_INLINE float32x4_t MultiplyAdd(float32x4_t x, float32x4_t w,
                                           float32x4_t sum) {
    asm volatile("fmla %0.4s, %1.4s, %2.s[%3]"
                 : "+w"(sum)
                 : "w"(x), "w"(w), "n"(kWord));
    return sum;
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_NEON_ROW_LOOP_H_
