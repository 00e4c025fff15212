// The primitives of a product's inner loop, in AVX-512 F, BW and VL. A register
// holds two of the vectors that scalar/isa.h describes, side by side, and each
// operation does to both what it does there to one. Include this only where the
// intrinsics are available.

#ifndef NUMERICS_KERNELS_AVX512_ISA_H_
#define NUMERICS_KERNELS_AVX512_ISA_H_

#include <immintrin.h>

#include "numerics/kernels/avx2/isa.h"
#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal {

// `Build` is a type of the including file's own, as for `Avx2Primitives`. It
// says whether to use VNNI, and whether the intrinsics are real or emulated.
template <typename Build>
struct Avx512Loop {
  // Sixteen sums of a panel already fill both multipliers.
  static constexpr int kMaxBatch = 4;
  static constexpr bool kInt8PairsSaturate = !Build::kVnni;
  static constexpr bool kPicksWords = true;

  using Floats = float __attribute__((vector_size(64)));
  using Ints = uint32_t __attribute__((vector_size(64)));

  template <typename Register, int kCount>
  static SM_INLINE Register Gather(const void* const (&p)[kCount]) {
    static_assert(kCount == 1);
    return Read<Register>(p[0]);
  }

  template <typename Register, int kWords>
  static SM_INLINE Register Broadcast(const void* words) {
    if constexpr (kWords == 1) {
      return As<Register>(_mm512_set1_epi32(Read<int32_t>(words)));
    } else if constexpr (kWords == 2) {
      return As<Register>(_mm512_set1_epi64(Read<int64_t>(words)));
    } else if constexpr (kWords == 8) {
      return As<Register>(
          _mm512_maskz_broadcast_i64x4(0xFF, Read<__m256i>(words)));
    } else {
      // g++ 12 warns of its own undefined vector in the unmasked forms.
      return As<Register>(
          _mm512_maskz_broadcast_i32x4(0xFFFF, Read<__m128i>(words)));
    }
  }

  // Broadcasts one or two words to each half.
  template <typename Register, int kWords>
  static SM_INLINE Register Join(const void* low, const void* high) {
    const auto first = Broadcast<__m512i, kWords>(low);
    const auto second = Broadcast<__m512i, kWords>(high);
    if constexpr (kWords == 1) {
      return As<Register>(_mm512_mask_blend_epi32(0xFF00, first, second));
    } else {
      return As<Register>(_mm512_mask_blend_epi64(0xF0, first, second));
    }
  }

  template <typename Register, typename Vector>
  static SM_INLINE void Split(Register v, Vector& low, Vector& high) {
    low = __builtin_shufflevector(v, v, 0, 1, 2, 3, 4, 5, 6, 7);
    high = __builtin_shufflevector(v, v, 8, 9, 10, 11, 12, 13, 14, 15);
  }

  template <typename Register>
  static SM_INLINE Register InRegister(Register v) {
    if constexpr (!Build::kEmulated) asm volatile("" : "+v"(v));
    return v;
  }

  template <typename Register>
  static SM_INLINE Register Add(Register a, Register b) {
    return a + b;
  }

  static SM_INLINE Ints Splat(int32_t value) {
    return As<Ints>(_mm512_set1_epi32(value));
  }
  static SM_INLINE Ints Merge(Ints mask, Ints v, Ints rest) {
    return (v & mask) | rest;
  }

  // The second vector moves two bits further, to the picks of the next weights.
  static SM_INLINE Ints ShiftPicks(Ints v, int bits) {
    constexpr Ints kFurther = {0, 0, 0, 0, 0, 0, 0, 0, 2, 2, 2, 2, 2, 2, 2, 2};
    const Ints amounts = (Splat(bits) + kFurther) & 31;
    return As<Ints>(
        _mm512_maskz_rorv_epi32(0xFFFF, As<__m512i>(v), As<__m512i>(amounts)));
  }

  static SM_INLINE Ints PickBytes(Ints from, Ints indices) {
    return As<Ints>(
        _mm512_shuffle_epi8(As<__m512i>(from), As<__m512i>(indices)));
  }

  // This reads four bits of each index, but `from` repeats every four words.
  static SM_INLINE Floats PickWords(Floats from, Ints indices) {
    return As<Floats>(
        _mm512_maskz_permutexvar_ps(0xFFFF, As<__m512i>(indices), from));
  }

  static SM_INLINE Floats MultiplyAdd(Floats a, Floats b, Floats sum) {
    return InRegister(As<Floats>(_mm512_fmadd_ps(a, b, sum)));
  }

  static SM_INLINE Ints MultiplyAdd(Ints a, Ints b, Ints sum) {
    const auto x = As<__m512i>(a);
    const auto y = As<__m512i>(b);
    if constexpr (Build::kVnni) {
      return InRegister(As<Ints>(_mm512_dpwssd_epi32(As<__m512i>(sum), x, y)));
    } else {
      return InRegister(sum + As<Ints>(_mm512_madd_epi16(x, y)));
    }
  }

  static SM_INLINE Ints MultiplyAddBytes(Ints inputs, Ints weights, Ints sum) {
    const auto x = As<__m512i>(inputs);
    const auto w = As<__m512i>(weights);
    if constexpr (Build::kVnni) {
      return InRegister(As<Ints>(_mm512_dpbusd_epi32(As<__m512i>(sum), x, w)));
    } else {
      return MultiplyAdd(As<Ints>(_mm512_maddubs_epi16(x, w)),
                         As<Ints>(_mm512_set1_epi16(1)), sum);
    }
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
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_AVX512_ISA_H_
