// The primitives of scalar/isa.h, and a few more for the generic products, in
// AVX2 with FMA and F16C. Include this only where that is the compiler's
// target.

#ifndef NUMERICS_KERNELS_AVX2_ISA_H_
#define NUMERICS_KERNELS_AVX2_ISA_H_

#include <immintrin.h>

#include "numerics/kernels/generic/bits.h"
#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal {

// A file that includes this for a wider target names a type of its own as
// `Build`, so that the linker never hands its copies to a CPU with only AVX2.
template <typename Build>
struct Avx2Primitives {
  static constexpr char kName[] = "avx2";
  static constexpr int kRegisters = 16;
  static constexpr int kChains = 3;
  static constexpr int kMaxBatch = 5;
  static constexpr int32_t kInt8Offset = 128;
  static constexpr bool kInt8PairsSaturate = true;
  static constexpr size_t kLeastTwoFourBytes = 0;
  static constexpr bool kPicksWords = true;

  // Not __m256i, whose lanes are 64 bits wide: g++ would copy each accumulator
  // at every step to change its type.
  using Floats = float __attribute__((vector_size(32)));
  using Ints = uint32_t __attribute__((vector_size(32)));

  // Broadcasts and blends are faster than the gather instructions, and use no
  // shuffle port.
  template <typename Vector, int kCount>
  static SM_INLINE Vector Gather(const void* const (&p)[kCount]) {
    if constexpr (kCount == 1) {
      Vector v;
      std::memcpy(&v, p[0], sizeof(v));
      return v;
    } else if constexpr (kCount == 2) {
      return As<Vector>(
          _mm256_set_m128i(Read<__m128i>(p[1]), Read<__m128i>(p[0])));
    } else if constexpr (kCount == 4) {
      return As<Vector>(Blend<0xF0>(
          Blend<0x0C>(Broadcast<Ints, 2>(p[0]), Broadcast<Ints, 2>(p[1])),
          Blend<0xC0>(Broadcast<Ints, 2>(p[2]), Broadcast<Ints, 2>(p[3]))));
    } else {
      Ints w[kWordsInVector];
      SM_UNROLL
      for (ptrdiff_t i = 0; i < kWordsInVector; ++i) {
        if constexpr (kCount == 8) {
          w[i] = Broadcast<Ints, 1>(p[i]);
        } else {
          w[i] = BroadcastPair(p[2 * i], p[2 * i + 1]);
        }
      }
      return As<Vector>(Blend<0xF0>(
          Blend<0x0C>(Blend<0x02>(w[0], w[1]), Blend<0x08>(w[2], w[3])),
          Blend<0xC0>(Blend<0x20>(w[4], w[5]), Blend<0x80>(w[6], w[7]))));
    }
  }

  template <typename Vector, int kPieces>
  static SM_INLINE void Scatter(Vector v, void* const (&p)[kPieces],
                                int count = kPieces) {
    if constexpr (kPieces == 1) {
      std::memcpy(p[0], &v, sizeof(v));
    } else if constexpr (kPieces == 2) {
      Write(p[0], Low(v));
      if (count > 1) Write(p[1], High(v));
    } else {
      SM_UNROLL
      for (int i = 0; i < kPieces; ++i) {
        if (i < count) Write(p[i], v[i]);
      }
    }
  }

  template <typename Vector>
  static SM_INLINE Vector LoadFirst(const void* from, int count) {
    return As<Vector>(
        _mm256_maskload_ps(static_cast<const float*>(from), FirstWords(count)));
  }

  // A masked store is microcoded on AMD CPUs, and slower than this.
  template <typename Vector>
  static SM_INLINE void StoreFirst(Vector v, void* to, int count) {
    auto* words = static_cast<int32_t*>(to);
    __m128i rest = Low(v);
    if ((count & 4) != 0) {
      Write(words, rest);
      words += 4;
      rest = High(v);
    }
    if ((count & 2) != 0) {
      Write(words, rest[0]);
      words += 2;
      rest = _mm_unpackhi_epi64(rest, rest);
    }
    if ((count & 1) != 0) Write(words, _mm_cvtsi128_si32(rest));
  }

  template <typename Vector, int kWords>
  static SM_INLINE Vector Broadcast(const void* words) {
    if constexpr (kWords == 1) {
      return As<Vector>(_mm256_set1_epi32(Read<int32_t>(words)));
    } else if constexpr (kWords == 2) {
      return As<Vector>(_mm256_set1_epi64x(Read<int64_t>(words)));
    } else {
      return As<Vector>(_mm256_broadcastsi128_si256(Read<__m128i>(words)));
    }
  }

  // Repeats the word made of two fixed16 numbers.
  static SM_INLINE Ints BroadcastPair(const void* low, const void* high) {
    return As<Ints>(_mm256_blend_epi16(_mm256_set1_epi16(Read<int16_t>(low)),
                                       _mm256_set1_epi16(Read<int16_t>(high)),
                                       0xAA));
  }

  // Fills each half of a vector with one word.
  static SM_INLINE Ints BroadcastHalves(const void* low, const void* high) {
    return Blend<0xF0>(Broadcast<Ints, 1>(low), Broadcast<Ints, 1>(high));
  }

  static SM_INLINE void StoreLowBytes(Ints v, uint8_t* to) {
    const __m256i bytes =
        _mm256_shuffle_epi8(As<__m256i>(v), _mm256_set1_epi32(0x0C080400));
    Write(to, _mm_unpacklo_epi32(Low(bytes), High(bytes))[0]);
  }

  template <typename Vector>
  static SM_INLINE Vector InRegister(Vector v) {
    asm volatile("" : "+x"(v));
    return v;
  }

  static SM_INLINE Floats Splat(float value) { return _mm256_set1_ps(value); }
  static SM_INLINE Ints Splat(int32_t value) {
    return As<Ints>(_mm256_set1_epi32(value));
  }

  static SM_INLINE Floats Widen(const csrblocksparse::bfloat16* from) {
    // Bytes with their top bit set give zeros.
    constexpr Ints kToHighHalves = {0x01008080, 0x03028080, 0x05048080,
                                    0x07068080, 0x09088080, 0x0B0A8080,
                                    0x0D0C8080, 0x0F0E8080};
    return As<Floats>(PickBytes(Broadcast<Ints, 4>(from), kToHighHalves));
  }
  static SM_INLINE Floats Widen(const csrblocksparse::fp16* from) {
    return _mm256_cvtph_ps(Read<__m128i>(from));
  }
  // To a vector of fixed16 weights.
  static SM_INLINE Ints Widen(const NarrowFixed16* from) {
    return As<Ints>(_mm256_cvtepi8_epi16(Read<__m128i>(from)));
  }
  static SM_INLINE Ints Widen(const int16_t* from) {
    return As<Ints>(_mm256_cvtepi16_epi32(Read<__m128i>(from)));
  }

  template <int kPieces>
  static SM_INLINE void ScatterNarrowed(Ints v, void* const (&p)[kPieces],
                                        int count = kPieces) {
    const __m128i narrow = _mm_packs_epi32(Low(v), High(v));
    if constexpr (kPieces == 1) {
      Write(p[0], narrow);
    } else if constexpr (kPieces == 2) {
      // As doubles, the halves are stored straight from the vector.
      Write(p[0], As<__m128d>(narrow)[0]);
      if (count > 1)
        _mm_storeh_pi(static_cast<__m64*>(p[1]), As<__m128>(narrow));
    } else {
      using Shorts = int16_t __attribute__((vector_size(16)));
      SM_UNROLL
      for (int i = 0; i < kPieces; ++i) {
        if (i < count) Write(p[i], As<Shorts>(narrow)[i]);
      }
    }
  }

  template <typename Vector>
  static SM_INLINE Vector Add(Vector a, Vector b) {
    return a + b;
  }
  static SM_INLINE Floats Subtract(Floats a, Floats b) { return a - b; }
  static SM_INLINE Floats Multiply(Floats a, Floats b) { return a * b; }
  static SM_INLINE Floats FusedMultiplyAdd(Floats a, Floats b, Floats c) {
    return _mm256_fmadd_ps(a, b, c);
  }
  static SM_INLINE Floats Sqrt(Floats a) { return _mm256_sqrt_ps(a); }
  static SM_INLINE Floats Divide(Floats a, Floats b) { return a / b; }
  static SM_INLINE Ints ShiftRight(Ints a, Ints bits) {
    return As<Ints>(_mm256_srav_epi32(As<__m256i>(a), As<__m256i>(bits)));
  }
  static SM_INLINE Ints ShiftLeft(Ints a, Ints bits) { return a << bits; }
  static SM_INLINE Ints And(Ints a, Ints b) { return a & b; }

  // Shifts each word right, or left by a negative amount. What comes in at the
  // end is unspecified.
  static SM_INLINE Ints ShiftPicks(Ints v, int bits) {
    return bits < 0 ? v << -bits : v >> bits;
  }

  // The bits of `v` under `mask`, with those of `rest`, which has none there.
  static SM_INLINE Ints Merge(Ints mask, Ints v, Ints rest) {
    return (v & mask) | rest;
  }

  // Each index, which is below 16, picks a byte from its own 16 of `from`.
  template <typename Vector>
  static SM_INLINE Vector PickBytes(Vector from, Ints indices) {
    return As<Vector>(
        _mm256_shuffle_epi8(As<__m256i>(from), As<__m256i>(indices)));
  }

  // The same for words, by the lowest two bits of each. Only if `kPicksWords`.
  static SM_INLINE Floats PickWords(Floats from, Ints indices) {
    return _mm256_permutevar_ps(from, As<__m256i>(indices));
  }

  // Likewise, from eight floats by the lowest three bits.
  static SM_INLINE Floats PickFromEight(const float* from, Ints indices) {
    return _mm256_permutevar8x32_ps(Read<Floats>(from), As<__m256i>(indices));
  }

  static SM_INLINE Floats MultiplyAdd(Floats a, Floats b, Floats sum) {
#ifdef __clang__
    return _mm256_fmadd_ps(a, b, sum);
#else
    // Given intrinsics, g++ regroups a run of these and moves the sums between
    // registers until it has to spill them.
    asm volatile("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "xm"(b));
    return sum;
#endif
  }

  static SM_INLINE Ints MultiplyAdd(Ints a, Ints b, Ints sum) {
    return Accumulate(MultiplyPairs(a, b), sum);
  }

  // Two of the above, for a batch of tall tiles. Zen 3 deals additions to the
  // pipes that also multiply, and does so less when the multiplications come
  // together.
  static SM_INLINE void MultiplyAddTwo(const Ints (&a)[2], const Ints (&b)[2],
                                       Ints* sums) {
    const Ints first = InRegister(MultiplyPairs(a[0], b[0]));
    const Ints second = InRegister(MultiplyPairs(a[1], b[1]));
    sums[0] = Accumulate(first, sums[0]);
    sums[1] = Accumulate(second, sums[1]);
  }

  // Each word of `inputs` and `weights` is four numbers, the inputs offset.
  // Adds all four products, if no pair of weights passes `kMaxPairSum`.
  //
  // Moving the inputs' signs to the weights would avoid the offset and the
  // saturation, at the cost of two more instructions.
  static SM_INLINE Ints MultiplyAddBytes(Ints inputs, Ints weights, Ints sum) {
    const __m256i pairs =
        _mm256_maddubs_epi16(As<__m256i>(inputs), As<__m256i>(weights));
    return MultiplyAdd(As<Ints>(pairs), Splat(0x00010001), sum);
  }

  // The sums of each two or four adjacent words in as many vectors.
  template <typename Vector, int kRun>
  static SM_INLINE Vector AddRuns(const Vector (&v)[kRun]) {
    if constexpr (kRun == 2) {
      return As<Vector>(_mm256_permute4x64_epi64(
          As<__m256i>(AddPairsInHalves(v[0], v[1])), 0xD8));
    } else {
      // Each half now has two words for every other row. Permuting halves is
      // cheaper than permuting words.
      const auto a = As<__m256>(FoldHalves(v[0], v[1]));
      const auto b = As<__m256>(FoldHalves(v[2], v[3]));
      const __m256 even = _mm256_insertf128_ps(a, _mm256_castps256_ps128(b), 1);
      const __m256 odd = _mm256_permute2f128_ps(a, b, 0x31);
      return As<Vector>(_mm256_blend_ps(even, odd, 0xAA)) +
             As<Vector>(
                 _mm256_permute_ps(_mm256_blend_ps(odd, even, 0xAA), 0xB1));
    }
  }

  static SM_INLINE Ints Max(Ints bound, Ints v) {
    return As<Ints>(_mm256_max_epi32(As<__m256i>(bound), As<__m256i>(v)));
  }
  // GCC 15 may turn the intrinsics into a comparison and a blend, which would
  // let denormals through.
  static SM_INLINE Floats Max(Floats bound, Floats v) {
    Floats result;
    asm("vmaxps %2, %1, %0" : "=x"(result) : "x"(bound), "x"(v));
    return result;
  }
  static SM_INLINE Floats Min(Floats bound, Floats v) {
    Floats result;
    asm("vminps %2, %1, %0" : "=x"(result) : "x"(bound), "x"(v));
    return result;
  }

  static SM_INLINE int32_t LargestWord(Ints v) {
    __m128i m = _mm_max_epi32(Low(v), High(v));
    m = _mm_max_epi32(m, _mm_shuffle_epi32(m, 0x4E));
    return _mm_cvtsi128_si32(_mm_max_epi32(m, _mm_shuffle_epi32(m, 0xB1)));
  }

  static SM_INLINE float SumOfWords(Floats v) {
    __m128 sum = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    sum += _mm_movehl_ps(sum, sum);
    return sum[0] + sum[1];
  }

  static SM_INLINE Floats IfLess(Floats a, Floats b, Floats yes, Floats no) {
    return _mm256_blendv_ps(no, yes, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
  }

  static SM_INLINE Ints BitsOf(Floats v) { return As<Ints>(v); }
  static SM_INLINE Floats FromBits(Ints v) { return As<Floats>(v); }
  static SM_INLINE Floats ToFloats(Ints v) {
    return _mm256_cvtepi32_ps(As<__m256i>(v));
  }
  static SM_INLINE Ints ToInts(Floats v) {
    return As<Ints>(_mm256_cvtps_epi32(v));
  }

 private:
  static SM_INLINE Ints MultiplyPairs(Ints a, Ints b) {
    return As<Ints>(_mm256_madd_epi16(As<__m256i>(a), As<__m256i>(b)));
  }

  // An addition that stays in place, for the reason given in `MultiplyAdd`.
  static SM_INLINE Ints Accumulate(Ints term, Ints sum) {
#ifdef __clang__
    return InRegister(sum + term);
#else
    asm volatile("vpaddd %1, %0, %0" : "+x"(sum) : "x"(term));
    return sum;
#endif
  }

  static SM_INLINE __m256i FirstWords(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  }

  // What the horizontal additions do, in fewer micro-operations.
  template <typename Vector>
  static SM_INLINE Vector AddPairsInHalves(Vector a, Vector b) {
    const auto x = As<__m256>(a);
    const auto y = As<__m256>(b);
    return As<Vector>(_mm256_shuffle_ps(x, y, 0x88)) +
           As<Vector>(_mm256_shuffle_ps(x, y, 0xDD));
  }

  // The same for words that are two apart, with one shuffle less.
  template <typename Vector>
  static SM_INLINE Vector FoldHalves(Vector a, Vector b) {
    const auto x = As<__m256>(a);
    const auto y = As<__m256>(b);
    return As<Vector>(_mm256_blend_ps(x, y, 0xCC)) +
           As<Vector>(_mm256_shuffle_ps(x, y, 0x4E));
  }

  // Takes from `b` the words whose bit is set in `kMask`.
  template <int kMask>
  static SM_INLINE Ints Blend(Ints a, Ints b) {
    return As<Ints>(_mm256_blend_epi32(As<__m256i>(a), As<__m256i>(b), kMask));
  }

  template <typename Vector>
  static SM_INLINE __m128i Low(Vector v) {
    return _mm256_castsi256_si128(As<__m256i>(v));
  }
  template <typename Vector>
  static SM_INLINE __m128i High(Vector v) {
    return _mm256_extracti128_si256(As<__m256i>(v), 1);
  }
};

using Avx2 = Avx2Primitives<void>;

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_AVX2_ISA_H_
