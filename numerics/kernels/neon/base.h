// The primitives that are alike in the NEON of ARMv7 and of ARMv8.

#ifndef NUMERICS_KERNELS_NEON_BASE_H_
#define NUMERICS_KERNELS_NEON_BASE_H_

#include <arm_neon.h>

#include "numerics/kernels/generic/paired.h"
#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal {

struct NeonBase : Paired<float32x4_t, int32x4_t> {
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

  static SM_INLINE Floats IfLess(Floats a, Floats b, Floats yes, Floats no) {
    return {vbslq_f32(vcltq_f32(a.low, b.low), yes.low, no.low),
            vbslq_f32(vcltq_f32(a.high, b.high), yes.high, no.high)};
  }

  static SM_INLINE Floats ToFloats(Ints v) {
    return {vcvtq_f32_s32(v.low), vcvtq_f32_s32(v.high)};
  }

 private:
  // Whether the compiler can see that no word is zero or NaN.
  static SM_INLINE bool IsPlainConstant(Floats v) {
    bool plain = true;
    SM_UNROLL
    for (int i = 0; i < kWordsInVector; ++i) plain &= v[i] < 0 || v[i] > 0;
    return __builtin_constant_p(plain) != 0 && plain;
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_NEON_BASE_H_
