// Loads of partial vectors, and the activation functions.
//
// These use only operations that IEEE 754 defines exactly, in a fixed order, so
// every ISA gives the same bits.

#ifndef NUMERICS_KERNELS_GENERIC_VECTOR_MATH_H_
#define NUMERICS_KERNELS_GENERIC_VECTOR_MATH_H_

#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal {

template <typename Isa>
struct VectorMath : Isa {
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;

  // Loads `count` numbers, or a whole vector if there are more. The rest of the
  // vector is zero.
  template <typename T>  // float, int32_t or int16_t.
  static SM_INLINE auto Load(const T* from, int count) {
    if (count >= kWordsInVector) return LoadWhole(from);
    T padded[kWordsInVector] = {};
    std::memcpy(padded, from, count * sizeof(T));
    return LoadWhole(padded);
  }

  // Stores `count` numbers, or the whole vector if there are more. int16_t
  // saturates.
  template <typename Vector, typename T>
  static SM_INLINE void Store(Vector v, T* to, int count) {
    if (count >= kWordsInVector) return StoreWhole(v, to);
    T padded[kWordsInVector];
    StoreWhole(v, padded);
    std::memcpy(to, padded, count * sizeof(T));
  }

  static SM_INLINE Floats Clamp(Floats v, float low, float high) {
    return Isa::Min(Isa::Splat(high), Isa::Max(Isa::Splat(low), v));
  }

  // Within 4e-7 of tanh and never outside [-1, 1]. The coefficients minimise
  // the relative error on [0, 9], where the quotient reaches exactly one.
  static SM_INLINE Floats Tanh(Floats x) {
    x = Clamp(x, -9, 9);
    const Floats square = Isa::Multiply(x, x);
    const Floats odd = Polynomial(square, {1.34198279e-08F, 2.06612676e-05F,
                                           0.00349899638F, 0.133839801F, 1});
    const Floats even = Polynomial(square, {7.80473215e-07F, 0.000329103874F,
                                            0.0258902069F, 0.46717301F, 1});
    return Clamp(Isa::Divide(Isa::Multiply(x, odd), even), -1, 1);
  }

  // Within 3e-7 of the logistic function and never outside [0, 1].
  static SM_INLINE Floats Sigmoid(Floats x) {
    const Floats half = Isa::Splat(0.5F);
    return Isa::Add(half, Isa::Multiply(half, Tanh(Isa::Multiply(half, x))));
  }

 private:
  // The highest power comes first.
  template <int kTerms>
  static SM_INLINE Floats Polynomial(Floats x,
                                     const float (&coefficients)[kTerms]) {
    Floats sum = Isa::Splat(coefficients[0]);
    SM_UNROLL
    for (int i = 1; i < kTerms; ++i) {
      sum = Isa::Add(Isa::Multiply(sum, x), Isa::Splat(coefficients[i]));
    }
    return sum;
  }

  static SM_INLINE Floats LoadWhole(const float* from) {
    return Isa::template Gather<Floats, 1>({from});
  }
  static SM_INLINE Ints LoadWhole(const int32_t* from) {
    return Isa::template Gather<Ints, 1>({from});
  }
  static SM_INLINE Ints LoadWhole(const int16_t* from) {
    return Isa::Widen(from);
  }

  template <typename Vector, typename T>
  static SM_INLINE void StoreWhole(Vector v, T* to) {
    if constexpr (std::is_same_v<T, int16_t>) {
      Isa::template ScatterNarrowed<1>(v, {to});
    } else {
      Isa::template Scatter<Vector, 1>(v, {to});
    }
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_VECTOR_MATH_H_
