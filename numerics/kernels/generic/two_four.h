// The product kernel for 2:4 tiles. Each word of a vector is a row, so a tile
// broadcasts four inputs and each row picks its own from them by a shuffle. See
// tiles.h for the layout, and avx2/isa.h for the primitives.

#ifndef NUMERICS_KERNELS_GENERIC_TWO_FOUR_H_
#define NUMERICS_KERNELS_GENERIC_TWO_FOUR_H_

#include "numerics/kernels/generic/epilogue.h"
#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/weights.h"

namespace sparse_matmul::internal {

inline constexpr int kTwoFourRows =
    LayoutOf(TileFormat::k2of4, ElementType::kFloat32).height;

// Finishes one column of a strip. Strips are long, so kernels share this.
template <typename Isa, typename Sum, Ending kEnding>
__attribute__((noinline)) void FinishTwoFour(
    const Strips& strips, const ProductOperands& operands, int column,
    const typename Epilogue<Isa, Sum, kEnding>::Sums* sums, size_t slot,
    size_t row) {
  Epilogue<Isa, Sum, kEnding>(strips, operands, column)
      .template Finish<1, kTwoFourRows, kTwoFourRows>(sums, slot, &row, 0);
}

// The parameters are those of `Product`.
template <typename Isa, typename Weight, typename Index, int kBatch,
          typename Loop = Isa>
class TwoFourProduct {
 public:
  // bfloat16 weights lie two to a word, from which a mask widens either.
  static constexpr int kGroupCols =
      std::is_same_v<Weight, csrblocksparse::bfloat16> ? 2 : 0;

  static void Run(const Strips& strips, const ProductOperands& operands,
                  int first_column) {
    const ptrdiff_t stride = operands.input_stride;
    const Input* input =
        static_cast<const Input*>(operands.input) + first_column * stride;
    const auto* step = static_cast<const uint8_t*>(strips.weights);
    const auto* index = static_cast<const Index*>(strips.indices);
    size_t slot = strips.first_slot;
    for (int left = strips.count; left > 0; --left, slot += kTwoFourRows) {
      const size_t row = index[1];
      const Index* const end = index + 2 + index[0];
      Register sums[kBatch][kRegisters] = {};
      for (index += 2; index != end; ++index, step += kStepBytes)
        AddStep(step, input + *index, stride, sums);
      SM_UNROLL
      for (int b = 0; b < kBatch; ++b)
        Finish(strips, operands, first_column + b, sums[b], slot, row);
    }
  }

 private:
  static constexpr ElementType kType = TypeOfWeight<Weight>();
  static constexpr bool kInteger = std::is_integral_v<Weight>;
  using Input = InputOf<Weight>;
  using Vector = SumsOf<Isa, Weight>;
  using Register = SumsOf<Loop, Weight>;
  using Ints = typename Loop::Ints;
  static constexpr int kSpan = std::is_same_v<Loop, Isa> ? 1 : 2;

  static constexpr size_t kStepBytes = StepBytes(TileFormat::k2of4, kType);
  static constexpr int kVectors = kTwoFourRows / kWordsInVector;
  static constexpr int kRegisters = kVectors / kSpan;  // For each column.
  static constexpr int kInputsInWord = InputsInWord(kType);
  static constexpr int kWordsInRow = kKeptCols / kInputsInWord;
  // A word of int8 weights spans eight inputs, and any other word four.
  static constexpr int kInputsInReach = kInputsInWord == 4 ? 8 : 4;

  // The CPU's own prefetcher does not run this far ahead of so busy a loop.
  static constexpr size_t kFetchAhead = 4096;

  static SM_INLINE void AddStep(const uint8_t* step, const Input* input,
                                ptrdiff_t stride,
                                Register (&sums)[kBatch][kRegisters]) {
    SM_UNROLL
    for (size_t line = 0; line < kStepBytes; line += 64)
      __builtin_prefetch(step + kFetchAhead + line);
    const Ints picks = LoadPicks(step);
    const auto* weights = reinterpret_cast<const Weight*>(step + kPickBytes);
    SM_UNROLL
    for (int word = 0; word < kWordsInRow; ++word) {
      const int first = word * kInputsInWord / 2 * 4;
      Register inputs[kBatch];
      SM_UNROLL
      for (int b = 0; b < kBatch; ++b) {
        inputs[b] =
            Loop::template Broadcast<Register, kInputsInReach / kInputsInWord>(
                input + b * stride + first);
      }
      SM_UNROLL
      for (int r = 0; r < kRegisters; ++r) {
        const int vector = word * kVectors + r * kSpan;
        const Ints indices = IndicesFor(picks, vector);
        const Register w = LoadWeights(weights, vector);
        SM_UNROLL
        for (int b = 0; b < kBatch; ++b) {
          sums[b][r] = MultiplyAddAs<Loop, kType>(Pick(inputs[b], indices), w,
                                                  sums[b][r]);
        }
      }
    }
  }

  static SM_INLINE Ints LoadPicks(const uint8_t* step) {
    if constexpr (kSpan == 1) {
      return Loop::template Gather<Ints, 1>({step});
    } else {
      return Loop::template Broadcast<Ints, kWordsInVector>(step);
    }
  }

  static constexpr bool kByWords = !kInteger && Loop::kPicksWords;

  // What `Pick` needs for one vector of weights.
  static SM_INLINE Ints IndicesFor(Ints picks, int vector) {
    if constexpr (kByWords) return Loop::ShiftPicks(picks, 2 * vector);
    // By the logarithm of an input's size: the first byte of each element, and
    // each byte's offset from the input that it picks.
    constexpr int kLog = sizeof(Input) / 2;
    static constexpr int32_t kFirstBytes[3][4] = {
        {},
        {0x02020000, 0x06060404, 0x0A0A0808, 0x0E0E0C0C},
        {0x00000000, 0x04040404, 0x08080808, 0x0C0C0C0C}};
    constexpr int32_t kOffsets[] = {0x04040000, 0x01000100, 0x03020100};
    constexpr int32_t kEachByte = 0x01010101;
    // A byte has the picks of four vectors. Every byte of its element needs it.
    if constexpr (kLog > 0) {
      picks = Loop::PickBytes(
          picks, Loop::Add(Loop::template Broadcast<Ints, 4>(kFirstBytes[kLog]),
                           Loop::Splat(vector / 4 * kEachByte)));
    }
    picks = Loop::ShiftPicks(picks, vector % 4 * 2 - kLog);
    return Loop::Merge(Loop::Splat(3 * kEachByte << kLog), picks,
                       Loop::Splat(kOffsets[kLog]));
  }

  static SM_INLINE Register Pick(Register inputs, Ints indices) {
    if constexpr (kByWords) {
      return Loop::PickWords(inputs, indices);
    } else {
      return Loop::PickBytes(inputs, indices);
    }
  }

  static SM_INLINE Register LoadWeights(const Weight* weights,
                                        ptrdiff_t vector) {
    if constexpr (kGroupCols == 2) {
      // Reading one weight early puts the first of each pair in a high half.
      const ptrdiff_t word = vector / kVectors;
      const ptrdiff_t pairs = word / 2 * kVectors + vector % kVectors;
      const auto bits = Loop::template Gather<Ints, 1>(
          {weights + pairs * 2 * kWordsInVector + word % 2 - 1});
      return Loop::FromBits(Loop::And(bits, Loop::Splat(~0xFFFF)));
    } else {
      return internal::LoadWeights<Loop, Register>(
          weights + vector * kWordsInVector * kInputsInWord);
    }
  }

  static SM_INLINE void Finish(const Strips& strips,
                               const ProductOperands& operands, int column,
                               const Register (&sums)[kRegisters], size_t slot,
                               size_t row) {
    Vector totals[kVectors];
    SM_UNROLL
    for (int r = 0; r < kRegisters; ++r) {
      if constexpr (kSpan == 1) {
        totals[r] = sums[r];
      } else {
        Loop::Split(sums[r], totals[2 * r], totals[2 * r + 1]);
      }
    }
    WithEnding<Isa, kType>(operands, [&](auto ending) SM_INLINED {
      FinishTwoFour<Isa, SumOf<Weight>, ending()>(strips, operands, column,
                                                  totals, slot, row);
    });
  }
};

// The sums of a third column would leave no registers for picking.
template <typename Isa, typename Weight>
constexpr ProductKernels MakeTwoFourKernels() {
  using Single = TwoFourProduct<Isa, Weight, uint16_t, 1>;
  ProductKernels kernels;
  kernels.max_batch = 2;
  kernels.by_batch = {&Single::Run,
                      &TwoFourProduct<Isa, Weight, uint16_t, 2>::Run};
  kernels.large = &TwoFourProduct<Isa, Weight, uint32_t, 1>::Run;
  kernels.group_cols = Single::kGroupCols;
  return kernels;
}

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_TWO_FOUR_H_
