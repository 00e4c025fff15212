// The primitives of scalar/isa.h, in the NEON of ARMv8.0.
// Products other than 2:4 have their own inner loop, in pass.h, so
// what only they would use is left out.

#ifndef NUMERICS_KERNELS_NEON_ISA_H_
#define NUMERICS_KERNELS_NEON_ISA_H_

#include <arm_neon.h>

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/neon/base.h"

namespace sparse_matmul::internal {

struct Neon : NeonBase {
  static constexpr char kName[] = "neon";
  static constexpr int kRegisters = 16;

  static SM_INLINE void StoreLowBytes(Ints v, uint8_t* to) {
    Write(to, vmovn_s16(vmovn_high_s32(vmovn_s32(v.low), v.high)));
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

  static SM_INLINE Floats Divide(Floats a, Floats b) {
    return {a.low / b.low, a.high / b.high};
  }
  static SM_INLINE Floats Sqrt(Floats a) {
    return {vsqrtq_f32(a.low), vsqrtq_f32(a.high)};
  }
  static SM_INLINE Floats FusedMultiplyAdd(Floats a, Floats b, Floats c) {
    return {vfmaq_f32(c.low, a.low, b.low), vfmaq_f32(c.high, a.high, b.high)};
  }

  static SM_INLINE int32_t LargestWord(Ints v) {
    return vmaxvq_s32(vmaxq_s32(v.low, v.high));
  }

  static SM_INLINE float SumOfWords(Floats v) {
    return vaddvq_f32(vaddq_f32(v.low, v.high));
  }

  // The conversion alone would saturate upwards too, and take NaN to zero.
  static SM_INLINE Ints ToInts(Floats v) {
    const Floats kept = IfLess(v, Splat(0x1p31F), v, Splat(-0x1p31F));
    return {vcvtnq_s32_f32(kept.low), vcvtnq_s32_f32(kept.high)};
  }

  // For generic/two_four.h, as in avx2/isa.h.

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

  using Paired::Add;
  static SM_INLINE float32x4_t Add(float32x4_t a, float32x4_t b) {
    return a + b;
  }
  static SM_INLINE int32x4_t Add(int32x4_t a, int32x4_t b) {
    return AddWords(a, b);
  }
  static SM_INLINE float32x4_t AddPairs(float32x4_t a, float32x4_t b) {
    return vpaddq_f32(a, b);
  }
  static SM_INLINE int32x4_t AddPairs(int32x4_t a, int32x4_t b) {
    return vpaddq_s32(a, b);
  }

 private:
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
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_NEON_ISA_H_
