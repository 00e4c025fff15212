// The primitives of scalar/isa.h, in the NEON of ARMv8.0. A vector is a pair of
// registers. Products other than 2:4 have their own inner loop, in pass.h, so
// what only they would use is left out.

#ifndef NUMERICS_KERNELS_NEON_ISA_H_
#define NUMERICS_KERNELS_NEON_ISA_H_

#include <arm_neon.h>

#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal {

struct Neon {
  static constexpr char kName[] = "neon";
  static constexpr int32_t kInt8Offset = 0;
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
  using Floats = Pair<float32x4_t>;
  using Ints = Pair<int32x4_t>;

  template <typename Vector, int kCount>
  static SM_INLINE Vector Gather(const void* const (&p)[kCount]) {
    using Half = typename Vector::Half;
    static_assert(kCount == 1, "only the generic product joins pieces");
    return {Read<Half>(p[0]), Read<Half>(static_cast<const Half*>(p[0]) + 1)};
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
    auto rest = As<int32x4_t>(v.low);
    if ((count & 4) != 0) {
      Write(words, rest);
      words += 4;
      rest = As<int32x4_t>(v.high);
    }
    if ((count & 2) != 0) {
      Write(words, vget_low_s32(rest));
      words += 2;
      rest = vextq_s32(rest, rest, 2);
    }
    if ((count & 1) != 0) Write(words, rest[0]);
  }

  template <typename Vector, int kWords>
  static SM_INLINE Vector Broadcast(const void* words) {
    using Half = typename Vector::Half;
    if constexpr (kWords == 1) {
      return Twice(As<Half>(vdupq_n_s32(Read<int32_t>(words))));
    } else if constexpr (kWords == 2) {
      return Twice(As<Half>(vdupq_n_s64(Read<int64_t>(words))));
    } else {
      return Twice(Read<Half>(words));
    }
  }

  static SM_INLINE void StoreLowBytes(Ints v, uint8_t* to) {
    Write(to, vmovn_s16(vmovn_high_s32(vmovn_s32(v.low), v.high)));
  }

  // Every operand is in a register anyway.
  template <typename Vector>
  static SM_INLINE Vector InRegister(Vector v) {
    return v;
  }

  static SM_INLINE Floats Splat(float value) {
    return Twice(float32x4_t{value, value, value, value});
  }
  static SM_INLINE Ints Splat(int32_t value) {
    return Twice(vdupq_n_s32(value));
  }

  static SM_INLINE Ints Widen(const int16_t* from) {
    const auto halves = Read<int16x8_t>(from);
    return {vmovl_s16(vget_low_s16(halves)), vmovl_high_s16(halves)};
  }

  static SM_INLINE Floats Widen(const csrblocksparse::fp16* from) {
    const auto halves = Read<float16x8_t>(from);
    return {vcvt_f32_f16(vget_low_f16(halves)), vcvt_high_f32_f16(halves)};
  }

  template <int kPieces>
  static SM_INLINE void ScatterNarrowed(Ints v, void* const (&p)[kPieces],
                                        int count = kPieces) {
    Split<kPieces>(vqmovn_high_s32(vqmovn_s32(v.low), v.high), p, count);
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
  static SM_INLINE Floats Divide(Floats a, Floats b) {
    return {a.low / b.low, a.high / b.high};
  }
  static SM_INLINE Floats Sqrt(Floats a) {
    return {vsqrtq_f32(a.low), vsqrtq_f32(a.high)};
  }
  static SM_INLINE Floats FusedMultiplyAdd(Floats a, Floats b, Floats c) {
    return {vfmaq_f32(c.low, a.low, b.low), vfmaq_f32(c.high, a.high, b.high)};
  }

  static SM_INLINE Ints Add(Ints a, Ints b) {
    return {Add(a.low, b.low), Add(a.high, b.high)};
  }
  static SM_INLINE Ints ShiftRight(Ints a, Ints bits) {
    return {a.low >> bits.low, a.high >> bits.high};
  }
  static SM_INLINE Ints ShiftLeft(Ints a, Ints bits) {
    return {vshlq_s32(a.low, bits.low), vshlq_s32(a.high, bits.high)};
  }
  static SM_INLINE Ints And(Ints a, Ints b) {
    return {a.low & b.low, a.high & b.high};
  }

  static SM_INLINE Ints Max(Ints bound, Ints v) {
    return {vmaxq_s32(bound.low, v.low), vmaxq_s32(bound.high, v.high)};
  }

  // NEON's own maximum and minimum put -0 below 0, and pass a NaN on from
  // either side. So the choice is made first, unless the bound is known to be
  // neither. They still come last, to turn a denormal into zero as x86's do.
  static SM_INLINE Floats Max(Floats bound, Floats v) {
    if (!IsPlainConstant(bound)) bound = IfLess(v, bound, bound, v);
    return {vmaxq_f32(bound.low, v.low), vmaxq_f32(bound.high, v.high)};
  }
  static SM_INLINE Floats Min(Floats bound, Floats v) {
    if (!IsPlainConstant(bound)) bound = IfLess(bound, v, bound, v);
    return {vminq_f32(bound.low, v.low), vminq_f32(bound.high, v.high)};
  }

  static SM_INLINE int32_t LargestWord(Ints v) {
    return vmaxvq_s32(vmaxq_s32(v.low, v.high));
  }

  static SM_INLINE float SumOfWords(Floats v) {
    return vaddvq_f32(vaddq_f32(v.low, v.high));
  }

  static SM_INLINE Floats IfLess(Floats a, Floats b, Floats yes, Floats no) {
    return {vbslq_f32(vcltq_f32(a.low, b.low), yes.low, no.low),
            vbslq_f32(vcltq_f32(a.high, b.high), yes.high, no.high)};
  }

  static SM_INLINE Ints BitsOf(Floats v) {
    return {As<int32x4_t>(v.low), As<int32x4_t>(v.high)};
  }
  static SM_INLINE Floats FromBits(Ints v) {
    return {As<float32x4_t>(v.low), As<float32x4_t>(v.high)};
  }
  static SM_INLINE Floats ToFloats(Ints v) {
    return {vcvtq_f32_s32(v.low), vcvtq_f32_s32(v.high)};
  }

  // The conversion alone would saturate upwards too, and take NaN to zero.
  static SM_INLINE Ints ToInts(Floats v) {
    const Floats kept = IfLess(v, Splat(0x1p31F), v, Splat(-0x1p31F));
    return {vcvtnq_s32_f32(kept.low), vcvtnq_s32_f32(kept.high)};
  }

  // For generic/two_four.h, as in avx2/isa.h.

  static SM_INLINE Ints ShiftPicks(Ints v, int bits) {
    if (bits < 0) return ShiftLeft(v, Splat(-bits));
    return ShiftRight(v, Splat(bits));
  }

  // Given constants, compilers would make this two instructions.
  static SM_INLINE Ints Merge(Ints mask, Ints v, Ints rest) {
    asm("bif %0.16b, %1.16b, %2.16b"
        : "+w"(v.low)
        : "w"(rest.low), "w"(mask.low));
    asm("bif %0.16b, %1.16b, %2.16b"
        : "+w"(v.high)
        : "w"(rest.high), "w"(mask.high));
    return v;
  }

  template <typename Vector>
  static SM_INLINE Vector PickBytes(Vector from, Ints indices) {
    using Half = typename Vector::Half;
    return {As<Half>(vqtbl1q_u8(As<uint8x16_t>(from.low),
                                As<uint8x16_t>(indices.low))),
            As<Half>(vqtbl1q_u8(As<uint8x16_t>(from.high),
                                As<uint8x16_t>(indices.high)))};
  }

  static SM_INLINE Floats MultiplyAdd(Floats a, Floats b, Floats sum) {
    return FusedMultiplyAdd(a, b, sum);
  }
  static SM_INLINE Ints MultiplyAdd(Ints a, Ints b, Ints sum) {
    return Add(sum,
               {MultiplyPairs(a.low, b.low), MultiplyPairs(a.high, b.high)});
  }
  static SM_INLINE Ints MultiplyAddBytes(Ints inputs, Ints weights, Ints sum) {
    return {AddQuads(inputs.low, weights.low, sum.low),
            AddQuads(inputs.high, weights.high, sum.high)};
  }

  // On single registers, for adding up a product's sums.

  static SM_INLINE float32x4_t Add(float32x4_t a, float32x4_t b) {
    return a + b;
  }
  // Unsigned, because g++ takes it that signed vectors do not wrap.
  static SM_INLINE int32x4_t Add(int32x4_t a, int32x4_t b) {
    return As<int32x4_t>(As<uint32x4_t>(a) + As<uint32x4_t>(b));
  }
  static SM_INLINE float32x4_t AddPairs(float32x4_t a, float32x4_t b) {
    return vpaddq_f32(a, b);
  }
  static SM_INLINE int32x4_t AddPairs(int32x4_t a, int32x4_t b) {
    return vpaddq_s32(a, b);
  }

 private:
  template <typename To, typename From>
  static SM_INLINE To As(From v) {
    return reinterpret_cast<To>(v);
  }

  template <typename T>
  static SM_INLINE T Read(const void* from) {
    T value;
    std::memcpy(&value, from, sizeof(value));
    return value;
  }
  template <typename T>
  static SM_INLINE void Write(void* to, T value) {
    std::memcpy(to, &value, sizeof(value));
  }

  template <typename Half>
  static SM_INLINE Pair<Half> Twice(Half half) {
    return {half, half};
  }

  static SM_INLINE int32x4_t MultiplyPairs(int32x4_t a, int32x4_t b) {
    const auto x = As<int16x8_t>(a);
    const auto y = As<int16x8_t>(b);
    return vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)),
                      vmull_high_s16(x, y));
  }

  // Two products of numbers within 127 fit in 16 bits.
  static SM_INLINE int32x4_t AddQuads(int32x4_t a, int32x4_t b, int32x4_t sum) {
    const auto x = As<int8x16_t>(a);
    const auto y = As<int8x16_t>(b);
    return vpadalq_s16(sum, vpaddq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(y)),
                                       vmull_high_s8(x, y)));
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
        Write(p[i], As<int64x2_t>(v)[i]);
      } else if constexpr (kPieces == 4) {
        Write(p[i], As<int32x4_t>(v)[i]);
      } else {
        Write(p[i], As<int16x8_t>(v)[i]);
      }
    }
  }

  // Up to three words, and then zeros.
  static SM_INLINE int32x4_t LoadFew(const int32_t* words, int count) {
    int32x4_t v = {};
    if (count > 0) v[0] = Read<int32_t>(words);
    if (count > 1) v[1] = Read<int32_t>(words + 1);
    if (count > 2) v[2] = Read<int32_t>(words + 2);
    return v;
  }

  // Whether the compiler can see that no word is zero or NaN.
  static SM_INLINE bool IsPlainConstant(Floats v) {
    bool plain = true;
    SM_UNROLL
    for (int i = 0; i < kWordsInVector; ++i) plain &= v[i] < 0 || v[i] > 0;
    return __builtin_constant_p(plain) != 0 && plain;
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_NEON_ISA_H_
