// The primitives of scalar/isa.h and avx2/isa.h, in WebAssembly's SIMD.

#ifndef NUMERICS_KERNELS_SIMD128_ISA_H_
#define NUMERICS_KERNELS_SIMD128_ISA_H_

#include <wasm_simd128.h>

#include "numerics/kernels/generic/paired.h"
#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal {

using WasmFloats = float __attribute__((vector_size(16)));
using WasmInts = int32_t __attribute__((vector_size(16)));

struct Simd128 : Paired<WasmFloats, WasmInts> {
  static constexpr char kName[] = "simd128";
  static constexpr int kRegisters = 8;  // As x86 has, in pairs.
  // Given a second column, V8 spills the sums, and is slower than with one.
  static constexpr int kMaxBatch = 1;

  // WebAssembly keeps denormals, which some CPUs handle a hundred times more
  // slowly. Stores flush them, so that a decaying state reaches zero.
  template <typename Vector, int kPieces>
  static SM_INLINE void Scatter(Vector v, void* const (&p)[kPieces],
                                int count = kPieces) {
    Paired::Scatter(Flushed(v), p, count);
  }
  template <typename Vector>
  static SM_INLINE void StoreFirst(Vector v, void* to, int count) {
    Paired::StoreFirst(Flushed(v), to, count);
  }

  static SM_INLINE void StoreLowBytes(Ints v, uint8_t* to) {
    wasm_v128_store64_lane(
        to,
        wasm_i8x16_shuffle(v.low, v.high, 0, 4, 8, 12, 16, 20, 24, 28, 0, 0, 0,
                           0, 0, 0, 0, 0),
        0);
  }

  static SM_INLINE Ints Widen(const int16_t* from) {
    return {wasm_i32x4_load16x4(from), wasm_i32x4_load16x4(from + 4)};
  }
  static SM_INLINE Floats Widen(const csrblocksparse::bfloat16* from) {
    const auto halves = Read<WasmInts>(from);
    const WasmInts zero = {};
    return FromBits(
        {wasm_i16x8_shuffle(zero, halves, 0, 8, 1, 9, 2, 10, 3, 11),
         wasm_i16x8_shuffle(zero, halves, 4, 12, 5, 13, 6, 14, 7, 15)});
  }

  template <int kPieces>
  static SM_INLINE void ScatterNarrowed(Ints v, void* const (&p)[kPieces],
                                        int count = kPieces) {
    Split<kPieces>(wasm_i16x8_narrow_i32x4(v.low, v.high), p, count);
  }

  static SM_INLINE Floats Divide(Floats a, Floats b) {
    return {a.low / b.low, a.high / b.high};
  }
  static SM_INLINE Floats Sqrt(Floats a) {
    const Ints bits = BitsOf(a);
    return FromBits({wasm_f32x4_sqrt(bits.low), wasm_f32x4_sqrt(bits.high)});
  }
  static SM_INLINE Floats FusedMultiplyAdd(Floats a, Floats b, Floats c) {
    return Add(Multiply(a, b), c);
  }
  static SM_INLINE Floats MultiplyAdd(Floats a, Floats b, Floats sum) {
    return FusedMultiplyAdd(a, b, sum);
  }
  static SM_INLINE Ints MultiplyAdd(Ints a, Ints b, Ints sum) {
    return Add(sum, {wasm_i32x4_dot_i16x8(a.low, b.low),
                     wasm_i32x4_dot_i16x8(a.high, b.high)});
  }
  static SM_INLINE Ints MultiplyAddBytes(Ints inputs, Ints weights, Ints sum) {
    sum = MultiplyAdd(EvenBytes(inputs), EvenBytes(weights), sum);
    return MultiplyAdd(OddBytes(inputs), OddBytes(weights), sum);
  }

  template <typename Vector>
  static SM_INLINE Vector PickBytes(Vector from, Ints indices) {
    using Half = typename Vector::Half;
    return {
        As<Half>(wasm_i8x16_swizzle(As<WasmInts>(from.low), indices.low)),
        As<Half>(wasm_i8x16_swizzle(As<WasmInts>(from.high), indices.high))};
  }

  static SM_INLINE Ints Max(Ints bound, Ints v) {
    return {wasm_i32x4_max(bound.low, v.low),
            wasm_i32x4_max(bound.high, v.high)};
  }
  static SM_INLINE Floats Max(Floats bound, Floats v) {
    const Ints a = BitsOf(v);
    const Ints b = BitsOf(bound);
    return FromBits(
        {wasm_f32x4_pmax(a.low, b.low), wasm_f32x4_pmax(a.high, b.high)});
  }
  static SM_INLINE Floats Min(Floats bound, Floats v) {
    const Ints a = BitsOf(v);
    const Ints b = BitsOf(bound);
    return FromBits(
        {wasm_f32x4_pmin(a.low, b.low), wasm_f32x4_pmin(a.high, b.high)});
  }

  static SM_INLINE Floats IfLess(Floats a, Floats b, Floats yes, Floats no) {
    return {a.low < b.low ? yes.low : no.low,
            a.high < b.high ? yes.high : no.high};
  }

  static SM_INLINE Floats ToFloats(Ints v) {
    return FromBits(
        {wasm_f32x4_convert_i32x4(v.low), wasm_f32x4_convert_i32x4(v.high)});
  }

  // The conversion alone would saturate upwards too, and take NaN to zero.
  static SM_INLINE Ints ToInts(Floats v) {
    const Ints kept = BitsOf(IfLess(v, Splat(0x1p31F), v, Splat(-0x1p31F)));
    return {wasm_i32x4_trunc_sat_f32x4(wasm_f32x4_nearest(kept.low)),
            wasm_i32x4_trunc_sat_f32x4(wasm_f32x4_nearest(kept.high))};
  }

 private:
  static SM_INLINE Ints Flushed(Ints v) { return v; }
  static SM_INLINE Floats Flushed(Floats v) {
    const auto flushed = [](WasmInts bits) SM_INLINED {
      const WasmInts size = bits & 0x7FFFFFFF;
      return bits ^ (size & (size < 1 << 23));
    };
    const Ints bits = BitsOf(v);
    return FromBits({flushed(bits.low), flushed(bits.high)});
  }

  // Each as 16 bits, in its place.
  static SM_INLINE Ints OddBytes(Ints v) {
    return {wasm_i16x8_shr(v.low, 8), wasm_i16x8_shr(v.high, 8)};
  }
  static SM_INLINE Ints EvenBytes(Ints v) {
    return OddBytes({wasm_i16x8_shl(v.low, 8), wasm_i16x8_shl(v.high, 8)});
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_SIMD128_ISA_H_
