// The primitives of products and elementwise kernels, in AVX-512 F, BW and VL.
// A register holds two of the vectors that scalar/isa.h describes, side by
// side, and an operation does to both what it does there to one, unless it says
// otherwise. Include this only where the intrinsics are available.

#ifndef NUMERICS_KERNELS_AVX512_ISA_H_
#define NUMERICS_KERNELS_AVX512_ISA_H_

#include <immintrin.h>

#include "numerics/kernels/avx2/isa.h"
#include "numerics/kernels/generic/bits.h"
#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal {

// `Build` is a type of the including file's own, as for `Avx2Primitives`. It
// says whether to use VNNI, and whether the intrinsics are real or emulated.
template <typename Build>
struct Avx512Loop {
  static constexpr int kRegisters = 32;
  static constexpr int kChains = 4;
  static constexpr int kMaxBatch = 5;
  static constexpr int32_t kInt8Offset = Avx2Primitives<Build>::kInt8Offset;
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

  // These two store every piece.
  template <typename Register, int kPieces>
  static SM_INLINE void Scatter(Register v, void* const (&p)[kPieces],
                                int /*count*/ = kPieces) {
    if constexpr (kPieces == 1) {
      std::memcpy(p[0], &v, sizeof(v));
    } else {
      typename Narrow::Ints low;
      typename Narrow::Ints high;
      Split(As<Ints>(v), low, high);
      if constexpr (kPieces == 2) {
        Write(p[0], low);
        Write(p[1], high);
      } else {
        Narrow::Scatter(low, {p[0], p[1]});
        Narrow::Scatter(high, {p[2], p[3]});
      }
    }
  }

  template <int kPieces>
  static SM_INLINE void ScatterNarrowed(Ints v, void* const (&p)[kPieces],
                                        int /*count*/ = kPieces) {
    const __m256i narrow = _mm512_maskz_cvtsepi32_epi16(0xFFFF, As<__m512i>(v));
    if constexpr (kPieces == 1) {
      Write(p[0], narrow);
    } else {
      static_assert(kPieces == 4);
      // As doubles, the pieces are stored straight from the vector.
      SM_UNROLL
      for (int i = 0; i < kPieces; ++i) Write(p[i], As<__m256d>(narrow)[i]);
    }
  }

  // SIMDe's masked loads and stores would touch the other words too.
  template <typename Register>
  static SM_INLINE Register LoadFirst(const void* from, int count) {
    if constexpr (Build::kEmulated) {
      Register v = {};
      std::memcpy(&v, from, count * sizeof(float));
      return v;
    } else {
      return As<Register>(_mm512_maskz_loadu_ps((1U << count) - 1, from));
    }
  }

  template <typename Register>
  static SM_INLINE void StoreFirst(Register v, void* to, int count) {
    if constexpr (Build::kEmulated) {
      std::memcpy(to, &v, count * sizeof(float));
    } else {
      _mm512_mask_storeu_ps(to, (1U << count) - 1, As<__m512>(v));
    }
  }

  static SM_INLINE void StoreLowBytes(Ints v, uint8_t* to) {
    using Bytes = uint8_t __attribute__((vector_size(16)));
    const Bytes bytes = __builtin_convertvector(v, Bytes);
    std::memcpy(to, &bytes, sizeof(bytes));
  }

  // SIMDe lacks the masked forms of these two.
  static SM_INLINE Floats Widen(const csrblocksparse::bfloat16* from) {
    const auto halves = Read<__m256i>(from);
    if constexpr (Build::kEmulated) {
      return FromBits(As<Ints>(_mm512_cvtepu16_epi32(halves)) << 16);
    } else {
      return FromBits(As<Ints>(_mm512_maskz_cvtepu16_epi32(0xFFFF, halves))
                      << 16);
    }
  }
  static SM_INLINE Floats Widen(const csrblocksparse::fp16* from) {
    const auto halves = Read<__m256i>(from);
    if constexpr (Build::kEmulated) {
      return As<Floats>(_mm512_cvtph_ps(halves));
    } else {
      return As<Floats>(_mm512_maskz_cvtph_ps(0xFFFF, halves));
    }
  }
  static SM_INLINE Ints Widen(const NarrowFixed16* from) {
    return As<Ints>(_mm512_cvtepi8_epi16(Read<__m256i>(from)));
  }

  // The sum of each two adjacent words of one whole register, and then the
  // next.
  template <typename Register>
  static SM_INLINE Register AddRuns(const Register (&v)[2]) {
    const Register a = v[0];
    const Register b = v[1];
    return __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20,
                                   22, 24, 26, 28, 30) +
           __builtin_shufflevector(a, b, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21,
                                   23, 25, 27, 29, 31);
  }

  static SM_INLINE Floats Subtract(Floats a, Floats b) { return a - b; }
  static SM_INLINE Floats Multiply(Floats a, Floats b) { return a * b; }
  static SM_INLINE Floats Divide(Floats a, Floats b) { return a / b; }
  static SM_INLINE Floats FusedMultiplyAdd(Floats a, Floats b, Floats c) {
    return As<Floats>(_mm512_fmadd_ps(a, b, c));
  }
  static SM_INLINE Floats Sqrt(Floats a) {
    return As<Floats>(_mm512_mask_sqrt_ps(a, 0xFFFF, a));
  }
  static SM_INLINE Floats Max(Floats bound, Floats v) {
    if constexpr (Build::kEmulated) {
      return As<Floats>(_mm512_maskz_max_ps(0xFFFF, bound, v));
    } else {
      return NativeMax(bound, v);
    }
  }
  static SM_INLINE Floats Min(Floats bound, Floats v) {
    if constexpr (Build::kEmulated) {
      return As<Floats>(_mm512_maskz_min_ps(0xFFFF, bound, v));
    } else {
      return NativeMin(bound, v);
    }
  }
  static SM_INLINE Floats IfLess(Floats a, Floats b, Floats yes, Floats no) {
    return a < b ? yes : no;
  }

  static SM_INLINE Ints Max(Ints bound, Ints v) {
    return As<Ints>(
        _mm512_maskz_max_epi32(0xFFFF, As<__m512i>(bound), As<__m512i>(v)));
  }
  static SM_INLINE int32_t LargestWord(Ints v) {
    typename Narrow::Ints low;
    typename Narrow::Ints high;
    Split(v, low, high);
    return Narrow::LargestWord(Narrow::Max(low, high));
  }
  static SM_INLINE float SumOfWords(Floats v) {
    typename Narrow::Floats low;
    typename Narrow::Floats high;
    Split(v, low, high);
    return Narrow::SumOfWords(low + high);
  }
  static SM_INLINE Ints ShiftRight(Ints a, Ints bits) {
    return As<Ints>(As<Signed>(a) >> As<Signed>(bits));
  }
  static SM_INLINE Ints ShiftLeft(Ints a, Ints bits) { return a << bits; }
  static SM_INLINE Ints And(Ints a, Ints b) { return a & b; }

  static SM_INLINE Ints BitsOf(Floats v) { return As<Ints>(v); }
  static SM_INLINE Floats FromBits(Ints v) { return As<Floats>(v); }
  static SM_INLINE Floats ToFloats(Ints v) {
    return __builtin_convertvector(As<Signed>(v), Floats);
  }
  static SM_INLINE Ints ToInts(Floats v) {
    if constexpr (Build::kEmulated) {
      typename Narrow::Floats low;
      typename Narrow::Floats high;
      Split(v, low, high);
      return __builtin_shufflevector(Narrow::ToInts(low), Narrow::ToInts(high),
                                     0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12,
                                     13, 14, 15);
    } else {
      return As<Ints>(_mm512_maskz_cvtps_epi32(0xFFFF, v));
    }
  }

  static SM_INLINE Floats Splat(float value) {
    return As<Floats>(_mm512_set1_ps(value));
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

  // This reads four bits of each index. For 2:4, `from` repeats every four
  // words.
  static SM_INLINE Floats PickWords(Floats from, Ints indices) {
    return As<Floats>(
        _mm512_maskz_permutexvar_ps(0xFFFF, As<__m512i>(indices), from));
  }

  // Each index picks from a whole register of inputs, by its lowest bits.
  static SM_INLINE Floats PickFromVector(const float* from, Ints indices) {
    return PickWords(Read<Floats>(from), indices);
  }
  static SM_INLINE Ints PickFromVector(const int16_t* from, Ints indices) {
    return As<Ints>(
        _mm512_permutexvar_epi16(As<__m512i>(indices), Read<__m512i>(from)));
  }

  // This needs VBMI. It is in assembly so that the compiler uses that nowhere
  // else.
  template <typename Byte>
  static SM_INLINE Ints PickFromVector(const Byte* from, Ints indices) {
    static_assert(sizeof(Byte) == 1);
    const auto bytes = Read<Ints>(from);
    if constexpr (Build::kEmulated) {
      return As<Ints>(
          _mm512_permutexvar_epi8(As<__m512i>(indices), As<__m512i>(bytes)));
    } else {
      return NativePickBytes(bytes, indices);
    }
  }

  static SM_INLINE Floats MultiplyAdd(Floats a, Floats b, Floats sum) {
    return InRegister(As<Floats>(_mm512_fmadd_ps(a, b, sum)));
  }

  static SM_INLINE Ints MultiplyAdd(Ints a, Ints b, Ints sum) {
    const auto x = As<__m512i>(a);
    const auto y = As<__m512i>(b);
    if constexpr (kInAssembly) {
      return NativeDotPairs(a, b, sum);
    } else if constexpr (Build::kVnni) {
      return InRegister(As<Ints>(_mm512_dpwssd_epi32(As<__m512i>(sum), x, y)));
    } else {
      return InRegister(sum + As<Ints>(_mm512_madd_epi16(x, y)));
    }
  }

  static SM_INLINE Ints MultiplyAddBytes(Ints inputs, Ints weights, Ints sum) {
    const auto x = As<__m512i>(inputs);
    const auto w = As<__m512i>(weights);
    if constexpr (kInAssembly) {
      return NativeDotBytes(inputs, weights, sum);
    } else if constexpr (Build::kVnni) {
      return InRegister(As<Ints>(_mm512_dpbusd_epi32(As<__m512i>(sum), x, w)));
    } else {
      return MultiplyAdd(As<Ints>(_mm512_maddubs_epi16(x, w)),
                         As<Ints>(_mm512_set1_epi16(1)), sum);
    }
  }

 private:
  using Narrow = Avx2Primitives<Build>;

  // Given intrinsics, g++ moves the sums between registers, and spills some.
#ifdef __clang__
  static constexpr bool kInAssembly = false;
#else
  static constexpr bool kInAssembly = Build::kVnni && !Build::kEmulated;
#endif

  // In assembly, as in avx2/isa.h. They are templates so that Clang does not
  // check their constraints where the registers are emulated.
  template <typename Register>
  static SM_INLINE Register NativeMax(Register bound, Register v) {
    Register result;
    asm("vmaxps %2, %1, %0" : "=v"(result) : "v"(bound), "v"(v));
    return result;
  }
  template <typename Register>
  static SM_INLINE Register NativeMin(Register bound, Register v) {
    Register result;
    asm("vminps %2, %1, %0" : "=v"(result) : "v"(bound), "v"(v));
    return result;
  }
  template <typename Register>
  static SM_INLINE Register NativePickBytes(Register from, Register indices) {
    asm("vpermb %0, %1, %0" : "+v"(from) : "v"(indices));
    return from;
  }
  template <typename Register>
  static SM_INLINE Register NativeDotPairs(Register a, Register b,
                                           Register sum) {
    asm volatile("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "vm"(b));
    return sum;
  }
  template <typename Register>
  static SM_INLINE Register NativeDotBytes(Register a, Register b,
                                           Register sum) {
    asm volatile("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "vm"(b));
    return sum;
  }
  using Signed = int32_t __attribute__((vector_size(64)));
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_AVX512_ISA_H_
