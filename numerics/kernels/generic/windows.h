// The product kernel for windows. One load and one shuffle give a vector of
// rows their inputs, where single weights would take a load each. See tiles.h
// for the layout, and avx2/isa.h for the primitives.

#ifndef NUMERICS_KERNELS_GENERIC_WINDOWS_H_
#define NUMERICS_KERNELS_GENERIC_WINDOWS_H_

#include "numerics/kernels/generic/epilogue.h"
#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/weights.h"

namespace sparse_matmul::internal {

// The parameters are those of `Product`. The size of `Isa`'s vectors decides
// the format.
template <typename Isa, typename Weight, typename Index, int kBatch>
class WindowProduct {
 public:
  static void Run(const Strips& strips, const ProductOperands& operands,
                  int first_column) {
    WithEnding<Isa, kType>(operands, [&](auto ending) SM_INLINED {
      RunTo<ending()>(strips, operands, first_column);
    });
  }

 private:
  static constexpr ElementType kType = TypeOfWeight<Weight>();
  static constexpr bool kInteger = IsInteger(kType);
  using Input = InputOf<Weight>;
  using Ints = typename Isa::Ints;
  using Vector = SumsOf<Isa, Weight>;

  static constexpr int kRows = sizeof(Vector) / sizeof(float);
  static constexpr bool kWide = kRows > kWordsInVector;
  static constexpr TileFormat kFormat =
      kWide ? TileFormat::kWideWindow : TileFormat::kWindow;
  static constexpr int kDepth = LayoutOf(kFormat, kType).depth;
  static constexpr WindowPicks kPicks = PicksOf(kFormat, kType);
  static constexpr int kInPicks = kPicks.windows_in_vector();
  static constexpr ptrdiff_t kInWindow = ptrdiff_t{kRows} * InputsInWord(kType);
  static constexpr int kChains = !kInteger ? 4 : kWide ? kDepth : 1;

  template <Ending kEnding>
  __attribute__((noinline)) static void RunTo(const Strips& strips,
                                              const ProductOperands& operands,
                                              int first_column) {
    const Epilogue<Isa, SumOf<Weight>, kEnding> epilogue(strips, operands,
                                                         first_column);
    const Input* inputs[kBatch];
    FindInputs(operands, first_column, inputs);
    const auto* step = static_cast<const uint8_t*>(strips.weights);
    const auto* index = static_cast<const Index*>(strips.indices);
    size_t slot = strips.first_slot;
    for (int left = strips.count; left > 0; --left, slot += kRows) {
      const Index* const row = index + 1;
      const Index* const end = index + 2 + size_t{index[0]} * kDepth;
      Vector sums[kChains][kBatch] = {};
      for (index += 2; index != end; index += kDepth) {
        AddStep(step, index, inputs, sums);
        step += StepBytes(kFormat, kType);
      }
      SM_UNROLL
      for (int i = kBatch; i < kChains * kBatch; ++i) {
        Vector& total = sums[0][i % kBatch];
        total = Isa::Add(total, sums[i / kBatch][i % kBatch]);
      }
      epilogue.template Finish<kBatch, kRows, kRows>(sums[0], slot, row, 0);
    }
  }

  static SM_INLINE void AddStep(const uint8_t* step, const Index* starts,
                                const Input* const* inputs,
                                Vector (&sums)[kChains][kBatch]) {
    size_t cols[kDepth];
    LoadIndices<(kBatch == 1 || kWide)>(starts, cols);
    const auto* weights =
        reinterpret_cast<const Weight*>(step + PickBytesOf(kFormat, kType));
    SM_UNROLL
    for (int first = 0; first < kDepth; first += kInPicks) {
      const Ints picks = Isa::InRegister(Isa::template Gather<Ints, 1>(
          {step + first / kInPicks * sizeof(Ints)}));
      SM_UNROLL
      for (int i = first; i < first + kInPicks; ++i) {
        const Ints indices = Shift(picks, kPicks.bits * (i - first));
        Vector w = LoadWeights<Isa, Vector>(weights + i * kInWindow);
        if constexpr (kBatch > 1) w = Isa::InRegister(w);
        SM_UNROLL
        for (int b = 0; b < kBatch; ++b) {
          Vector& sum = sums[i % kChains][b];
          sum = MultiplyAddAs<Isa, kType>(Pick(i, inputs[b] + cols[i], indices),
                                          w, sum);
        }
      }
    }
  }

  static SM_INLINE Ints Shift(Ints picks, int bits) {
    if constexpr (kWide) {
      return picks >> bits;
    } else {
      return Isa::ShiftPicks(picks, bits);
    }
  }

  static SM_INLINE Vector Pick(int number, const Input* window, Ints indices) {
    if constexpr (kWide) {
      return Isa::PickFromVector(window, indices);
    } else if constexpr (kInteger) {
      return Isa::PickBytes(Isa::template Broadcast<Ints, 4>(window),
                            Isa::And(indices, Isa::Splat(0x0F0F0F0F)));
    } else if (IsHalfWindow(kFormat, kType, number)) {
      return Isa::PickWords(Isa::template Broadcast<Vector, 4>(window),
                            indices);
    } else {
      return Isa::PickFromEight(window, indices);
    }
  }
};

// Picking floats by their bytes would take longer than gathering them.
template <typename Isa, typename Weight>
constexpr ProductKernels MakeWindowKernels() {
  ProductKernels kernels;
  if constexpr (std::is_integral_v<Weight> || Isa::kPicksWords) {
    kernels.max_batch = 1;
    kernels.by_batch = {&WindowProduct<Isa, Weight, uint16_t, 1>::Run};
    if constexpr (!kFewRegisters<Isa>) {
      kernels.max_batch = 3;
      kernels.by_batch[1] = &WindowProduct<Isa, Weight, uint16_t, 2>::Run;
      kernels.by_batch[2] = &WindowProduct<Isa, Weight, uint16_t, 3>::Run;
    }
    kernels.large = &WindowProduct<Isa, Weight, uint32_t, 1>::Run;
  }
  return kernels;
}

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_WINDOWS_H_
