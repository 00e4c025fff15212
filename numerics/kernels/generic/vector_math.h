// Loads of partial vectors, and the transcendental functions.
//
// These use only operations that IEEE 754 defines exactly, in a fixed order, so
// every ISA gives the same bits. NaN passes through all of them.

#ifndef NUMERICS_KERNELS_GENERIC_VECTOR_MATH_H_
#define NUMERICS_KERNELS_GENERIC_VECTOR_MATH_H_

#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal {

template <typename Isa>
struct VectorMath : Isa {
  using Floats = typename Isa::Floats;
  using Ints = typename Isa::Ints;
  using Isa::Add;
  using Isa::Divide;
  using Isa::IfLess;
  using Isa::Multiply;
  using Isa::Splat;
  using Isa::Subtract;

  // kWordsInVector, or twice that in AVX-512.
  static constexpr int kWords = sizeof(Floats) / sizeof(float);
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  // Calls `body(first, count)` for each vector of [begin, end). Only the last
  // may be partial, and the others compile to code that knows that they are
  // not.
  template <typename Body>
  static SM_INLINE void ForEachVector(ptrdiff_t begin, ptrdiff_t end,
                                      Body body) {
    for (; begin + kWords <= end; begin += kWords) body(begin, kWords);
    if (begin < end) body(begin, static_cast<int>(end - begin));
  }

  // Loads `count` numbers, or a whole vector if there are more. The rest of the
  // vector is zero.
  template <typename T>  // float, int32_t or int16_t.
  static SM_INLINE auto Load(const T* from, int count) {
    if constexpr (std::is_same_v<T, int16_t>) {
      if (count >= kWords) return Isa::Widen(from);
      int16_t padded[kWords] = {};
      std::memcpy(padded, from, count * sizeof(T));
      return Isa::Widen(padded);
    } else {
      using Vector = std::conditional_t<std::is_integral_v<T>, Ints, Floats>;
      return count >= kWords ? Isa::template Gather<Vector, 1>({from})
                             : Isa::template LoadFirst<Vector>(from, count);
    }
  }

  // Stores `count` numbers, or the whole vector if there are more. int16_t
  // saturates.
  template <typename Vector, typename T>
  static SM_INLINE void Store(Vector v, T* to, int count) {
    if constexpr (std::is_same_v<T, int16_t>) {
      int16_t padded[kWords];
      const bool whole = count >= kWords;
      Isa::template ScatterNarrowed<1>(v, {whole ? to : padded});
      if (!whole) std::memcpy(to, padded, count * sizeof(T));
    } else if (count >= kWords) {
      Isa::template Scatter<Vector, 1>(v, {to});
    } else {
      Isa::StoreFirst(v, to, count);
    }
  }

  static SM_INLINE Floats Clamp(Floats v, float low, float high) {
    return Isa::Min(Splat(high), Isa::Max(Splat(low), v));
  }

  static SM_INLINE Ints MagnitudeBits(Floats v) {
    return Isa::And(Isa::BitsOf(v), Splat(std::numeric_limits<int32_t>::max()));
  }

  static SM_INLINE Floats Abs(Floats v) {
    return Isa::FromBits(MagnitudeBits(v));
  }

  static SM_INLINE Floats Negate(Floats v) { return Subtract(Splat(0.0F), v); }

  static SM_INLINE Floats Truncate(Floats v) {
    const Floats size = Abs(v);
    const Floats nearest = Isa::ToFloats(Isa::ToInts(size));
    const Floats whole =
        IfLess(size, nearest, Subtract(nearest, Splat(1.0F)), nearest);
    // Larger floats are whole already.
    return IfLess(size, Splat(0x1p23F),
                  IfLess(v, Splat(0.0F), Negate(whole), whole), v);
  }

  // Replaces the first `kGates` of `v` by their logistic function and the rest
  // by their tanh. Each is a long chain of dependent operations, so they go in
  // step to keep the CPU busy. `kFma` gives up the same bits on every ISA.
  //
  // Gates are within 3e-7 and never outside [0, 1], which is all that they
  // need; `Sigmoid` is also right in the tail. tanh is within 4e-7 and never
  // outside [-1, 1].
  template <int kGates, bool kFma, int kCount>
  static SM_INLINE void Squash(Floats (&v)[kCount]) {
    Squash<kGates, kFma>(v, []() SM_INLINED {});
  }

  // The same, calling `meanwhile()` half-way.
  template <int kGates, bool kFma, int kCount, typename Function>
  static SM_INLINE void Squash(Floats (&v)[kCount], Function meanwhile) {
    Floats square[kCount];
    Floats p[kCount] = {};
    Floats q[kCount] = {};
    SM_UNROLL
    for (int i = 0; i < kCount; ++i) {
      // Past this the result grows in proportion to x, and is clamped below.
      square[i] =
          Isa::Min(Splat(i < kGates ? 324.0F : 81.0F), Multiply(v[i], v[i]));
    }
    SM_UNROLL
    for (int term = 0; term < 5; ++term) {
      SM_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const Floats a = Splat(Above(term, i < kGates));
        const Floats b = Splat(Below(term, i < kGates));
        p[i] =
            term == 0 ? a : Isa::InRegister(Horner<kFma>(p[i], square[i], a));
        q[i] =
            term == 0 ? b : Isa::InRegister(Horner<kFma>(q[i], square[i], b));
      }
    }
    SM_UNROLL
    for (int i = 0; i < kCount; ++i)
      p[i] = Isa::InRegister(Multiply(v[i], p[i]));
    meanwhile();
    SM_UNROLL
    for (int i = 0; i < kCount; ++i) {
      v[i] = Divide(p[i], q[i]);
      v[i] =
          i < kGates ? Clamp(Add(v[i], Splat(0.5F)), 0, 1) : Clamp(v[i], -1, 1);
    }
  }

  // `scale` times tanh(x), or with `kGate` times the logistic function less a
  // half. It takes more operations than `Squash`, in a chain that is a third
  // shorter. It uses FMA, and may pass its bound by 4e-7.
  template <bool kGate>
  static SM_INLINE Floats SquashSoon(Floats x, Floats scale) {
    const Floats square = Multiply(x, x);
    const Floats fourth = Multiply(square, square);
    // Of P and then Q: the last two terms, and the others over x^4.
    Floats low[2];
    Floats high[2];
    SM_UNROLL
    for (int i = 0; i < 2; ++i) {
      const auto term = [&](int t) SM_INLINED {
        return Splat(i == 0 ? Above(t, kGate) : Below(t, kGate));
      };
      low[i] = Horner<true>(term(3), square, term(4));
      high[i] =
          Horner<true>(term(0), fourth, Horner<true>(term(1), square, term(2)));
    }
    const Floats scaled = Multiply(x, scale);
    const Floats above = Horner<true>(high[0], Multiply(fourth, scaled),
                                      Multiply(low[0], scaled));
    const Floats below = Horner<true>(high[1], fourth, low[1]);
    constexpr float kBound = kGate ? 0.5F : 1;
    return IfLess(Splat(kGate ? 324.0F : 81.0F), square,
                  Multiply(Clamp(x, -kBound, kBound), scale),
                  Divide(above, below));
  }

  static SM_INLINE Floats Tanh(Floats x) {
    Floats v[] = {x};
    Squash<0, false>(v);
    return v[0];
  }

  // The next four have a relative error under 5e-7.

  static SM_INLINE Floats Exp(Floats x) {
    x = Clamp(x, -104, 89);  // Past these, the result is zero or infinite.
    const Ints power = Isa::ToInts(Multiply(x, Splat(1.44269504F)));
    const Floats n = Isa::ToFloats(power);
    // ln 2 in two parts, of which the first times n is exact.
    const Floats rest = Subtract(Subtract(x, Multiply(n, Splat(0.693359375F))),
                                 Multiply(n, Splat(-2.12194440e-4F)));
    const Floats series = Polynomial(rest, {1.0F / 5040, 1.0F / 720, 1.0F / 120,
                                            1.0F / 24, 1.0F / 6, 0.5F, 1, 1});
    // 2^n may not be a float, but each of these halves is.
    const Ints down = Isa::ShiftRight(power, Splat(1));
    const Ints up = Isa::ShiftRight(Add(power, Splat(1)), Splat(1));
    return Multiply(Multiply(series, PowerOfTwo(down)), PowerOfTwo(up));
  }

  // Denormals count as zero.
  static SM_INLINE Floats Log(Floats x) {
    // x = 2^power * m, with m between the square roots of 1/2 and 2.
    constexpr int32_t kRootHalf = 0x3F3504F3;
    const Ints bits = Add(Isa::BitsOf(x), Splat(-kRootHalf));
    const Floats power = Isa::ToFloats(Isa::ShiftRight(bits, Splat(23)));
    const Floats m =
        Isa::FromBits(Add(Isa::And(bits, Splat(0x7FFFFF)), Splat(kRootHalf)));
    Floats y = Add(Multiply(power, Splat(0.693147181F)),
                   LogOfOnePlus(Subtract(m, Splat(1.0F))));
    y = IfLess(x, Splat(kInfinity), y, x);
    y = IfLess(x, Splat(std::numeric_limits<float>::min()), Splat(-kInfinity),
               y);
    return IfLess(x, Splat(0.0F), NotANumber(), y);
  }

  static SM_INLINE Floats Sigmoid(Floats x) {
    return Divide(Splat(1.0F), Add(Splat(1.0F), Exp(Negate(x))));
  }

  static SM_INLINE Floats Softplus(Floats x) {
    return Add(Isa::Max(Splat(0.0F), x), LogOfOnePlus(Exp(Negate(Abs(x)))));
  }

  // Within 1e-6, by formula 7.1.26 of Abramowitz and Stegun.
  static SM_INLINE Floats Erf(Floats x) {
    const Floats one = Splat(1.0F);
    const Floats t = Divide(one, Add(one, Multiply(Splat(0.3275911F), Abs(x))));
    const Floats tail =
        Polynomial(t, {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F,
                       0.254829592F, 0});
    const Floats y = Subtract(one, Multiply(tail, Exp(Negate(Multiply(x, x)))));
    return IfLess(x, Splat(0.0F), Negate(y), y);
  }

  // The relative error grows with the result's exponent, to about 1e-5.
  static SM_INLINE Floats Power(Floats base, Floats exponent) {
    const Floats zero = Splat(0.0F);
    const Floats one = Splat(1.0F);
    const Floats least = Splat(std::numeric_limits<float>::min());
    // A finite negative base needs a whole exponent, as all from 2^24 up are.
    const Floats bounded = Clamp(exponent, -0x1p24F, 0x1p24F);
    const Ints whole = Isa::ToInts(bounded);
    const Floats odd = Isa::ToFloats(Isa::And(whole, Splat(1)));
    const Floats sign =
        IfLess(Abs(Subtract(bounded, Isa::ToFloats(whole))), least,
               Subtract(one, Add(odd, odd)),
               IfLess(Splat(-kInfinity), base, NotANumber(), one));
    // Every power of 1 is 1, even an infinite one.
    const Floats log = Log(Abs(base));
    const Floats size =
        Exp(IfLess(zero, Abs(log), Multiply(exponent, log), log));
    return IfLess(Abs(exponent), least, one,
                  Multiply(size, IfLess(base, zero, sign, one)));
  }

  // The highest power comes first.
  template <int kTerms>
  static SM_INLINE Floats Polynomial(Floats x,
                                     const float (&coefficients)[kTerms]) {
    Floats sum = Splat(coefficients[0]);
    SM_UNROLL
    for (int i = 1; i < kTerms; ++i) {
      sum = Add(Multiply(sum, x), Splat(coefficients[i]));
    }
    return sum;
  }

 private:
  // tanh(x) = x * P(x^2) / Q(x^2), with the least relative error on [0, 9].
  // There the quotient reaches one.
  static constexpr float kP[] = {1.34198279e-08F, 2.06612676e-05F,
                                 0.00349899638F, 0.133839801F, 1};
  static constexpr float kQ[] = {7.80473215e-07F, 0.000329103874F,
                                 0.0258902069F, 0.46717301F, 1};
  // The logistic function is 1/2 + tanh(x / 2) / 2. Scaling the coefficients
  // by powers of two does that exactly, and for nothing.
  static constexpr float kHalving[] = {0x1p-8F, 0x1p-6F, 0x1p-4F, 0x1p-2F, 1};

  static constexpr float Above(int term, bool gate) {
    return gate ? kP[term] * kHalving[term] / 4 : kP[term];
  }
  static constexpr float Below(int term, bool gate) {
    return gate ? kQ[term] * kHalving[term] : kQ[term];
  }

  static SM_INLINE Floats NotANumber() {
    return Splat(std::numeric_limits<float>::quiet_NaN());
  }

  template <bool kFma>
  static SM_INLINE Floats Horner(Floats sum, Floats x, Floats coefficient) {
    return kFma ? Isa::FusedMultiplyAdd(sum, x, coefficient)
                : Add(Multiply(sum, x), coefficient);
  }

  static SM_INLINE Floats PowerOfTwo(Ints power) {
    return Isa::FromBits(Isa::ShiftLeft(Add(power, Splat(127)), Splat(23)));
  }

  // For x in [-1/2, 1], as twice the series for atanh(x / (2 + x)).
  static SM_INLINE Floats LogOfOnePlus(Floats x) {
    const Floats s = Divide(x, Add(Splat(2.0F), x));
    return Multiply(
        s, Polynomial(Multiply(s, s), {2.0F / 13, 2.0F / 11, 2.0F / 9, 2.0F / 7,
                                       2.0F / 5, 2.0F / 3, 2}));
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_VECTOR_MATH_H_
