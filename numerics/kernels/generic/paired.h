// The base of each ISA whose vector is a pair of 16-byte registers. It has the
// primitives of scalar/isa.h and avx2/isa.h that compilers' own vectors can
// say.

#ifndef NUMERICS_KERNELS_GENERIC_PAIRED_H_
#define NUMERICS_KERNELS_GENERIC_PAIRED_H_

#include "numerics/kernels/generic/bits.h"
#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal {

template <typename FloatRegister, typename IntRegister>
struct Paired {
  static constexpr int32_t kInt8Offset = 0;
  static constexpr bool kInt8PairsSaturate = false;
  static constexpr int kChains = 1;
  // Picking inputs takes more instructions than the multiplications that it
  // saves, so it pays only for weights that overflow a core's own caches.
  static constexpr size_t kLeastTwoFourBytes = 1 << 20;
  static constexpr bool kPicksWords = false;

  template <typename Register>
  struct Pair {
    using Half = Register;
    SM_INLINE auto operator[](int i) const {
      return i < 4 ? low[i] : high[i - 4];
    }
    Half low;
    Half high;
  };
  using Floats = Pair<FloatRegister>;
  using Ints = Pair<IntRegister>;

  template <typename Vector, int kCount>
  static SM_INLINE Vector Gather(const void* const (&p)[kCount]) {
    using Half = typename Vector::Half;
    if constexpr (kCount == 1) {
      return {Read<Half>(p[0]), Read<Half>(static_cast<const Half*>(p[0]) + 1)};
    } else {
      return {As<Half>(Join<kCount / 2>(p)),
              As<Half>(Join<kCount / 2>(p + kCount / 2))};
    }
  }

  template <typename Vector, int kPieces>
  static SM_INLINE void Scatter(Vector v, void* const (&p)[kPieces],
                                int count = kPieces) {
    if constexpr (kPieces == 1) {
      Write(p[0], v.low);
      Write(static_cast<typename Vector::Half*>(p[0]) + 1, v.high);
    } else {
      Split<kPieces / 2>(v.low, p, count);
      Split<kPieces / 2>(v.high, p + kPieces / 2, count - kPieces / 2);
    }
  }

  template <typename Vector>
  static SM_INLINE Vector LoadFirst(const void* from, int count) {
    using Half = typename Vector::Half;
    const auto* words = static_cast<const int32_t*>(from);
    if (count < 4) return {As<Half>(LoadFew(words, count)), Half{}};
    return {Read<Half>(words), As<Half>(LoadFew(words + 4, count - 4))};
  }

  template <typename Vector>
  static SM_INLINE void StoreFirst(Vector v, void* to, int count) {
    auto* words = static_cast<int32_t*>(to);
    auto rest = As<Words>(v.low);
    if ((count & 4) != 0) {
      Write(words, rest);
      words += 4;
      rest = As<Words>(v.high);
    }
    if ((count & 2) != 0) {
      Write(words, As<Doubles>(rest)[0]);
      words += 2;
      rest = __builtin_shufflevector(rest, rest, 2, 3, 0, 1);
    }
    if ((count & 1) != 0) Write(words, rest[0]);
  }

  template <typename Vector, int kWords>
  static SM_INLINE Vector Broadcast(const void* words) {
    using Half = typename Vector::Half;
    if constexpr (kWords == 1) {
      return Twice(As<Half>(Words{} + Read<uint32_t>(words)));
    } else if constexpr (kWords == 2) {
      return Twice(As<Half>(Doubles{} + Read<uint64_t>(words)));
    } else {
      return Twice(Read<Half>(words));
    }
  }

  static SM_INLINE Ints BroadcastPair(const void* low, const void* high) {
    const uint32_t second = Read<uint16_t>(high);
    return Splat(static_cast<int32_t>(Read<uint16_t>(low) | second << 16));
  }

  static SM_INLINE Ints BroadcastHalves(const void* low, const void* high) {
    return {Broadcast<Ints, 1>(low).low, Broadcast<Ints, 1>(high).low};
  }

  // Every operand is in a register anyway.
  template <typename Vector>
  static SM_INLINE Vector InRegister(Vector v) {
    return v;
  }

  static SM_INLINE Floats Splat(float value) {
    return Twice(FloatRegister{value, value, value, value});
  }
  static SM_INLINE Ints Splat(int32_t value) {
    return Twice(IntRegister{value, value, value, value});
  }

  static SM_INLINE Floats Add(Floats a, Floats b) {
    return {a.low + b.low, a.high + b.high};
  }
  static SM_INLINE Floats Subtract(Floats a, Floats b) {
    return {a.low - b.low, a.high - b.high};
  }
  static SM_INLINE Floats Multiply(Floats a, Floats b) {
    return {a.low * b.low, a.high * b.high};
  }

  static SM_INLINE Ints Add(Ints a, Ints b) {
    return {AddWords(a.low, b.low), AddWords(a.high, b.high)};
  }
  // Kernels shift all words alike.
  static SM_INLINE Ints ShiftRight(Ints a, Ints bits) {
    return {a.low >> bits[0], a.high >> bits[0]};
  }
  static SM_INLINE Ints ShiftLeft(Ints a, Ints bits) {
    return {As<IntRegister>(As<Words>(a.low) << bits[0]),
            As<IntRegister>(As<Words>(a.high) << bits[0])};
  }
  static SM_INLINE Ints ShiftPicks(Ints v, int bits) {
    return bits < 0 ? ShiftLeft(v, Splat(-bits)) : ShiftRight(v, Splat(bits));
  }
  static SM_INLINE Ints And(Ints a, Ints b) {
    return {a.low & b.low, a.high & b.high};
  }
  static SM_INLINE Ints Merge(Ints mask, Ints v, Ints rest) {
    return {(v.low & mask.low) | rest.low, (v.high & mask.high) | rest.high};
  }

  template <typename Vector, int kRun>
  static SM_INLINE Vector AddRuns(const Vector (&v)[kRun]) {
    if constexpr (kRun == 2) {
      return AddPairsOf(v[0], v[1]);
    } else {
      return AddPairsOf(AddPairsOf(v[0], v[1]), AddPairsOf(v[2], v[3]));
    }
  }

  static SM_INLINE int32_t LargestWord(Ints v) {
    const IntRegister m = v.low > v.high ? v.low : v.high;
    return std::max(std::max(m[0], m[1]), std::max(m[2], m[3]));
  }

  static SM_INLINE float SumOfWords(Floats v) {
    const FloatRegister sum = v.low + v.high;
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
  }

  static SM_INLINE Ints BitsOf(Floats v) {
    return {As<IntRegister>(v.low), As<IntRegister>(v.high)};
  }
  static SM_INLINE Floats FromBits(Ints v) {
    return {As<FloatRegister>(v.low), As<FloatRegister>(v.high)};
  }

 protected:
  // A register, by the size of its parts.
  using Shorts = uint16_t __attribute__((vector_size(16)));
  using Words = uint32_t __attribute__((vector_size(16)));
  using Doubles = uint64_t __attribute__((vector_size(16)));

  template <typename Half>
  static SM_INLINE Pair<Half> Twice(Half half) {
    return {half, half};
  }

  // Unsigned, because g++ takes it that signed vectors do not wrap.
  static SM_INLINE IntRegister AddWords(IntRegister a, IntRegister b) {
    return As<IntRegister>(As<Words>(a) + As<Words>(b));
  }

  // Cuts one register into `kPieces`, and stores the first `count`.
  template <int kPieces, typename Register>
  static SM_INLINE void Split(Register v, void* const* p, int count) {
    SM_UNROLL
    for (int i = 0; i < kPieces; ++i) {
      if (i >= count) break;
      if constexpr (kPieces == 1) {
        Write(p[i], v);
      } else if constexpr (kPieces == 2) {
        Write(p[i], As<Doubles>(v)[i]);
      } else if constexpr (kPieces == 4) {
        Write(p[i], As<Words>(v)[i]);
      } else {
        Write(p[i], As<Shorts>(v)[i]);
      }
    }
  }

 private:
  template <int kPieces>
  static SM_INLINE auto Join(const void* const* p) {
    if constexpr (kPieces == 1) {
      return Read<Words>(p[0]);
    } else {
      std::conditional_t<kPieces == 2, Doubles,
                         std::conditional_t<kPieces == 4, Words, Shorts>>
          v = {};
      SM_UNROLL
      for (int i = 0; i < kPieces; ++i)
        v[i] = Read<std::decay_t<decltype(v[0])>>(p[i]);
      return v;
    }
  }

  // Up to three words, and then zeros.
  static SM_INLINE Words LoadFew(const int32_t* words, int count) {
    Words v = {};
    if (count > 0) v[0] = Read<uint32_t>(words);
    if (count > 1) v[1] = Read<uint32_t>(words + 1);
    if (count > 2) v[2] = Read<uint32_t>(words + 2);
    return v;
  }

  template <typename Vector>
  static SM_INLINE Vector AddPairsOf(Vector a, Vector b) {
    return Add(Vector{__builtin_shufflevector(a.low, a.high, 0, 2, 4, 6),
                      __builtin_shufflevector(b.low, b.high, 0, 2, 4, 6)},
               Vector{__builtin_shufflevector(a.low, a.high, 1, 3, 5, 7),
                      __builtin_shufflevector(b.low, b.high, 1, 3, 5, 7)});
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_PAIRED_H_
