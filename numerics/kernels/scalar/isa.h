// The primitives that the generic kernels are written over, in portable C++.
// This is also their specification: another ISA gives the same bits, except
// that it may fuse the two float multiply-adds.

#ifndef NUMERICS_KERNELS_SCALAR_ISA_H_
#define NUMERICS_KERNELS_SCALAR_ISA_H_

#include <array>
#include <cmath>

#include "numerics/kernels/generic/prelude.h"
#include "sparse_matmul/internal/rounding.h"

namespace sparse_matmul::internal {

struct Scalar {
  static constexpr char kName[] = "scalar";
  // What is added to int8 inputs: 0, or 128 to make them unsigned.
  static constexpr int32_t kInt8Offset = 0;
  // How many vectors should go through a long chain of operations together.
  static constexpr int kChains = 1;
  // How many vectors its registers hold.
  static constexpr int kRegisters = 16;
  // As in KernelTable.
  static constexpr size_t kLeastTwoFourBytes = 0;

  using Floats = std::array<float, kWordsInVector>;
  using Ints = std::array<int32_t, kWordsInVector>;

  // Loads and stores of raw words, at any alignment.

  // Joins `kCount` pieces, each 1/kCount of a vector.
  template <typename Vector, int kCount>
  static Vector Gather(const void* const (&pieces)[kCount]) {
    constexpr size_t kBytes = sizeof(Vector) / kCount;
    Vector v;
    for (int i = 0; i < kCount; ++i) {
      std::memcpy(reinterpret_cast<char*>(&v) + i * kBytes, pieces[i], kBytes);
    }
    return v;
  }

  // Cuts a vector into equal pieces, and stores the first `count`.
  template <typename Vector, int kPieces>
  static void Scatter(Vector v, void* const (&pieces)[kPieces],
                      int count = kPieces) {
    constexpr size_t kBytes = sizeof(Vector) / kPieces;
    for (int i = 0; i < count; ++i) {
      std::memcpy(pieces[i], reinterpret_cast<char*>(&v) + i * kBytes, kBytes);
    }
  }

  // The first `count` words, which are fewer than a vector's. The others are
  // loaded as zero, and not stored.
  template <typename Vector>
  [[gnu::noinline]] static Vector LoadFirst(const void* from, int count) {
    Vector v{};
    std::memcpy(&v, from, count * sizeof(v[0]));
    return v;
  }

  template <typename Vector>
  [[gnu::noinline]] static void StoreFirst(Vector v, void* to, int count) {
    std::memcpy(to, &v, count * sizeof(v[0]));
  }

  // Repeats one, two or four words.
  template <typename Vector, int kWords>
  static Vector Broadcast(const void* words) {
    typename Vector::value_type piece[kWords];
    std::memcpy(piece, words, sizeof(piece));
    Vector v;
    for (int i = 0; i < kWordsInVector; ++i) v[i] = piece[i % kWords];
    return v;
  }

  // Stores eight bytes: the lowest of each word.
  static void StoreLowBytes(Ints v, uint8_t* to) {
    for (int i = 0; i < kWordsInVector; ++i) to[i] = static_cast<uint8_t>(v[i]);
  }

  // A hint to load `v` once, and not again for each use.
  template <typename Vector>
  static Vector InRegister(Vector v) {
    return v;
  }

  static Floats Splat(float value) { return Broadcast<Floats, 1>(&value); }
  static Ints Splat(int32_t value) { return Broadcast<Ints, 1>(&value); }

  // Loads and stores of eight 16-bit numbers.

  template <typename Half>  // bfloat16 or fp16.
  static Floats Widen(const Half* from) {
    return Map<Floats>([&](int i) { return static_cast<float>(from[i]); });
  }

  static Ints Widen(const int16_t* from) {
    int16_t values[kWordsInVector];
    std::memcpy(values, from, sizeof(values));
    return Map<Ints>([&](int i) { return values[i]; });
  }

  // Saturates to int16_t, and scatters.
  template <int kPieces>
  static void ScatterNarrowed(Ints v, void* const (&pieces)[kPieces],
                              int count = kPieces) {
    Scatter(Map<std::array<int16_t, kWordsInVector>>(
                [&](int i) { return Saturate<int16_t>(v[i]); }),
            pieces, count);
  }

  // Arithmetic. Integers wrap.

  static Floats Add(Floats a, Floats b) {
    return Map<Floats>([&](int i) { return a[i] + b[i]; });
  }
  static Floats Subtract(Floats a, Floats b) {
    return Map<Floats>([&](int i) { return a[i] - b[i]; });
  }
  static Floats Multiply(Floats a, Floats b) {
    return Map<Floats>([&](int i) { return a[i] * b[i]; });
  }
  static Floats Divide(Floats a, Floats b) {
    return Map<Floats>([&](int i) { return a[i] / b[i]; });
  }
  static Floats Sqrt(Floats a) {
    return Map<Floats>([&](int i) { return std::sqrt(a[i]); });
  }
  static Floats FusedMultiplyAdd(Floats a, Floats b, Floats c) {
    return Add(Multiply(a, b), c);
  }
  // The same, for a sum that stays in one register through a loop.
  static Floats MultiplyAdd(Floats a, Floats b, Floats sum) {
    return FusedMultiplyAdd(a, b, sum);
  }

  static Ints Add(Ints a, Ints b) {
    return Map<Ints>([&](int i) { return Wrap(int64_t{a[i]} + b[i]); });
  }
  static Ints ShiftRight(Ints a, Ints bits) {
    return Map<Ints>([&](int i) { return a[i] >> bits[i]; });
  }
  static Ints ShiftLeft(Ints a, Ints bits) {
    return Map<Ints>(
        [&](int i) { return Wrap(a[i] * (int64_t{1} << bits[i])); });
  }
  static Ints And(Ints a, Ints b) {
    return Map<Ints>([&](int i) { return a[i] & b[i]; });
  }

  // Each word of `a` and `b` is two fixed16 numbers. Adds both products.
  static Ints MultiplyAdd(Ints a, Ints b, Ints sum) {
    using Halves = std::array<int16_t, 2 * sizeof(Ints) / sizeof(int32_t)>;
    const auto x = absl::bit_cast<Halves>(a);
    const auto y = absl::bit_cast<Halves>(b);
    return Map<Ints>([&](size_t i) {
      return Wrap(sum[i] + int64_t{x[2 * i]} * y[2 * i] +
                  int64_t{x[2 * i + 1]} * y[2 * i + 1]);
    });
  }

  // A NaN in `v` passes through both. A denormal does not, in a mode that takes
  // it for zero.
  static Ints Max(Ints bound, Ints v) {
    return Map<Ints>([&](int i) { return std::max(v[i], bound[i]); });
  }
  static Floats Max(Floats bound, Floats v) {
    return Map<Floats>([&](int i) { return Flush(std::max(v[i], bound[i])); });
  }
  static Floats Min(Floats bound, Floats v) {
    return Map<Floats>([&](int i) { return Flush(std::min(v[i], bound[i])); });
  }

  static int32_t LargestWord(Ints v) {
    return *std::max_element(v.begin(), v.end());
  }

  // In an order that may differ between ISAs.
  static float SumOfWords(Floats v) {
    return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
  }

  static Floats IfLess(Floats a, Floats b, Floats yes, Floats no) {
    return Map<Floats>([&](int i) { return a[i] < b[i] ? yes[i] : no[i]; });
  }

  // Conversions.

  static Ints BitsOf(Floats v) { return absl::bit_cast<Ints>(v); }
  static Floats FromBits(Ints v) { return absl::bit_cast<Floats>(v); }

  static Floats ToFloats(Ints v) {
    return Map<Floats>([&](int i) { return static_cast<float>(v[i]); });
  }

  // Rounds to nearest even. NaN and values out of range give the lowest int32.
  [[gnu::noinline]] static Ints ToInts(Floats v) {
    return Map<Ints>([&](int i) {
      return std::abs(v[i]) < 0x1p31F ? static_cast<int32_t>(std::rint(v[i]))
                                      : std::numeric_limits<int32_t>::min();
    });
  }

 private:
  template <typename Vector, typename Function>
  static Vector Map(Function word_at) {
    Vector v;
    for (int i = 0; i < kWordsInVector; ++i) v[i] = word_at(i);
    return v;
  }

  static float Flush(float x) { return x == 0 ? std::copysign(0.0F, x) : x; }

  static int32_t Wrap(int64_t value) { return static_cast<int32_t>(value); }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_SCALAR_ISA_H_
