// The primitives of scalar/isa.h and avx2/isa.h, in the NEON of 32-bit ARM.

#ifndef NUMERICS_KERNELS_ARMV7_ISA_H_
#define NUMERICS_KERNELS_ARMV7_ISA_H_

#include <arm_neon.h>

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/neon/base.h"

namespace sparse_matmul::internal {

struct Armv7 : NeonBase {
  static constexpr char kName[] = "neon";
  static constexpr int kRegisters = 8;
  static constexpr int kMaxBatch = 2;

  static SM_INLINE void StoreLowBytes(Ints v, uint8_t* to) {
    Write(to, vmovn_s16(vcombine_s16(vmovn_s32(v.low), vmovn_s32(v.high))));
  }

  static SM_INLINE Ints Widen(const int16_t* from) {
    const auto halves = Read<int16x8_t>(from);
    return {vmovl_s16(vget_low_s16(halves)), vmovl_s16(vget_high_s16(halves))};
  }
  static SM_INLINE Floats Widen(const csrblocksparse::bfloat16* from) {
    const auto halves = Read<int16x8_t>(from);
    return FromBits({vshll_n_s16(vget_low_s16(halves), 16),
                     vshll_n_s16(vget_high_s16(halves), 16)});
  }

  template <int kPieces>
  static SM_INLINE void ScatterNarrowed(Ints v, void* const (&p)[kPieces],
                                        int count = kPieces) {
    Split<kPieces>(vcombine_s16(vqmovn_s32(v.low), vqmovn_s32(v.high)), p,
                   count);
  }

  // Given operators, g++ keeps floats out of NEON, which flushes denormals.
  static SM_INLINE Ints Add(Ints a, Ints b) { return Paired::Add(a, b); }
  static SM_INLINE Floats Add(Floats a, Floats b) {
    return {vaddq_f32(a.low, b.low), vaddq_f32(a.high, b.high)};
  }
  static SM_INLINE Floats Subtract(Floats a, Floats b) {
    return {vsubq_f32(a.low, b.low), vsubq_f32(a.high, b.high)};
  }
  static SM_INLINE Floats Multiply(Floats a, Floats b) {
    return {vmulq_f32(a.low, b.low), vmulq_f32(a.high, b.high)};
  }

  // NEON has only estimates of these two, so they go a word at a time.
  static SM_INLINE Floats Divide(Floats a, Floats b) {
    return {a.low / b.low, a.high / b.high};
  }
  static SM_INLINE Floats Sqrt(Floats a) { return {Sqrt(a.low), Sqrt(a.high)}; }

  static SM_INLINE Floats FusedMultiplyAdd(Floats a, Floats b, Floats c) {
    return {vmlaq_f32(c.low, a.low, b.low), vmlaq_f32(c.high, a.high, b.high)};
  }
  static SM_INLINE Floats MultiplyAdd(Floats a, Floats b, Floats sum) {
    return FusedMultiplyAdd(a, b, sum);
  }
  static SM_INLINE Ints MultiplyAdd(Ints a, Ints b, Ints sum) {
    // Each word's first numbers, and its second ones.
    const int16x8x2_t x =
        vuzpq_s16(As<int16x8_t>(a.low), As<int16x8_t>(a.high));
    const int16x8x2_t y =
        vuzpq_s16(As<int16x8_t>(b.low), As<int16x8_t>(b.high));
    SM_UNROLL
    for (int i = 0; i < 2; ++i) {
      sum = {vmlal_s16(sum.low, vget_low_s16(x.val[i]), vget_low_s16(y.val[i])),
             vmlal_s16(sum.high, vget_high_s16(x.val[i]),
                       vget_high_s16(y.val[i]))};
    }
    return sum;
  }
  static SM_INLINE Ints MultiplyAddBytes(Ints inputs, Ints weights, Ints sum) {
    const int8x16x2_t x =
        vuzpq_s8(As<int8x16_t>(inputs.low), As<int8x16_t>(inputs.high));
    const int8x16x2_t y =
        vuzpq_s8(As<int8x16_t>(weights.low), As<int8x16_t>(weights.high));
    // Two products of numbers within 127 fit in 16 bits.
    const int16x8_t low =
        vmlal_s8(vmull_s8(vget_low_s8(x.val[0]), vget_low_s8(y.val[0])),
                 vget_low_s8(x.val[1]), vget_low_s8(y.val[1]));
    const int16x8_t high =
        vmlal_s8(vmull_s8(vget_high_s8(x.val[0]), vget_high_s8(y.val[0])),
                 vget_high_s8(x.val[1]), vget_high_s8(y.val[1]));
    return {vpadalq_s16(sum.low, low), vpadalq_s16(sum.high, high)};
  }

  template <typename Vector>
  static SM_INLINE Vector PickBytes(Vector from, Ints indices) {
    return {Pick(from.low, indices.low), Pick(from.high, indices.high)};
  }

  // The conversion truncates. Adding 2^23 to a smaller size rounds it.
  static SM_INLINE Ints ToInts(Floats v) {
    const Floats big =
        FromBits(Merge(Splat(std::numeric_limits<int32_t>::min()), BitsOf(v),
                       BitsOf(Splat(0x1p23F))));
    const Floats whole = IfLess({vabsq_f32(v.low), vabsq_f32(v.high)},
                                Splat(0x1p23F), Subtract(Add(v, big), big), v);
    const Floats kept = IfLess(v, Splat(0x1p31F), whole, Splat(-0x1p31F));
    return {vcvtq_s32_f32(kept.low), vcvtq_s32_f32(kept.high)};
  }

 private:
  static SM_INLINE float32x4_t Sqrt(float32x4_t v) {
    SM_UNROLL
    for (int i = 0; i < 4; ++i) {
      float word = v[i];
      asm("vsqrt.f32 %0, %0" : "+t"(word));  // The C function would set errno.
      v[i] = word;
    }
    return v;
  }

  template <typename Register>
  static SM_INLINE Register Pick(Register from, int32x4_t indices) {
    const auto bytes = As<uint8x16_t>(from);
    const auto picks = As<uint8x16_t>(indices);
    const uint8x8x2_t table = {{vget_low_u8(bytes), vget_high_u8(bytes)}};
    return As<Register>(vcombine_u8(vtbl2_u8(table, vget_low_u8(picks)),
                                    vtbl2_u8(table, vget_high_u8(picks))));
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_ARMV7_ISA_H_
