// A dense panel times many columns, as in a convolution. The sums of a few
// columns fill the registers, and the inputs are read where they lie.

#ifndef NUMERICS_KERNELS_GENERIC_PANEL_PRODUCT_H_
#define NUMERICS_KERNELS_GENERIC_PANEL_PRODUCT_H_

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/vector_math.h"
#include "numerics/kernels/generic/weights.h"

namespace sparse_matmul::internal {

// `Weight` is float, int16_t or int8_t. PanelOperands has the layout. With
// integers it gives the bits of `Product`.
template <typename Isa, typename Weight>
class PanelProduct {
  using V = VectorMath<Isa>;
  using Floats = typename Isa::Floats;
  static constexpr ElementType kType = TypeOfWeight<Weight>();
  static constexpr bool kInteger = IsInteger(kType);
  using Vector = std::conditional_t<kInteger, typename Isa::Ints, Floats>;

  static constexpr bool kWide = V::kWords > kWordsInVector;
  static constexpr int kMostVectors = kFewRegisters<Isa> ? 1
                                      : kWide            ? 4
                                      : kInteger         ? 2
                                                         : 3;
  // Pairs keep a wide vector full when only half of one's rows are left.
  static constexpr bool kPairs = kWide && !kInteger;

  // Narrow integer products need registers beside their sums.
  static constexpr bool kInTwos = kInteger && !kWide;

  static void Run(const PanelOperands& operands) {
    if constexpr (kPairs) {
      if (operands.step_cols == 2) {
        return operands.rows <= kWordsInVector ? RunTiles<1, 2>(operands)
                                               : RunTiles<3, 2>(operands);
      }
    }
    RunWithUpTo<kMostVectors>(operands);
  }

  template <int kVectors>
  static SM_INLINE void RunWithUpTo(const PanelOperands& operands) {
    if constexpr (kVectors > 1) {
      if (operands.rows <= (kVectors - 1) * V::kWords)
        return RunWithUpTo<kVectors - 1>(operands);
    }
    RunTiles<kVectors, 1>(operands);
  }

  template <int kVectors, int kRowWords>
  static void RunTiles(const PanelOperands& op) {
    // More than eight would need more pointers than there are registers for.
    constexpr int kColumns =
        kInTwos || kFewRegisters<Isa>
            ? 4
            : std::min((Isa::kRegisters - 1) / kVectors - 1, 8);
    constexpr int kFew = kColumns > 4 ? 4 : 2;
    int first = 0;
    for (; op.columns - first > kFew; first += kColumns)
      RunTile<kVectors, kRowWords, kColumns>(op, first);
    if (op.columns - first > 2) {
      RunTile<kVectors, kRowWords, kFew>(op, first);
    } else if (first < op.columns) {
      RunTile<kVectors, kRowWords, 2>(op, first);
    }
  }

  // Columns past the last repeat it, and are not stored. It is not inlined, so
  // that the loop has the registers to itself.
  template <int kVectors, int kRowWords, int kColumns>
  [[gnu::noinline]] static void RunTile(const PanelOperands& op, int first) {
    constexpr ptrdiff_t kInWord = InputsInWord(kType);
    const Weight* inputs[kColumns];
    SM_UNROLL
    for (int c = 0; c < kColumns; ++c) {
      inputs[c] = Opaque(static_cast<const Weight*>(op.input) +
                         std::min(first + c, op.columns - 1) * op.input_stride);
    }
    Vector sums[kColumns][kVectors];
    SM_UNROLL
    for (int c = 0; c < kColumns; ++c) {
      SM_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[c][v] = FirstSums(op, v);
    }
    const auto* weights = static_cast<const Weight*>(op.weights);
    const ptrdiff_t end = op.steps * kRowWords * kInWord;
    for (ptrdiff_t at = 0; at != end; at += kRowWords * kInWord) {
      Vector w[kVectors];
      SM_UNROLL
      for (int v = 0; v < kVectors; ++v, weights += V::kWords * kInWord)
        w[v] = Isa::InRegister(LoadWeights<Isa, Vector>(weights));
      SM_UNROLL
      for (int c = 0; c < kColumns; ++c) {
        const auto x =
            Isa::template Broadcast<Vector, kRowWords>(inputs[c] + at);
        if constexpr (kInTwos && kVectors == 2) {
          Isa::MultiplyAddTwo({x, x}, w, sums[c]);
        } else {
          SM_UNROLL
          for (int v = 0; v < kVectors; ++v)
            sums[c][v] = MultiplyAddAs<Isa, kType>(x, w[v], sums[c][v]);
        }
      }
    }
    const PanelOperands ending = *Opaque(&op);
    SM_UNROLL
    for (int c = 0; c < kColumns; ++c) {
      if (first + c < ending.columns)
        Finish<kRowWords>(ending, first + c, sums[c]);
    }
  }

  static SM_INLINE Vector FirstSums(const PanelOperands& op, ptrdiff_t v) {
    if constexpr (kType == ElementType::kInt8) {
      return V::Load(op.corrections + v * V::kWords, V::kWords);
    } else {
      return Vector{};
    }
  }

  template <int kRowWords, int kVectors>
  static SM_INLINE void Finish(const PanelOperands& op, int column,
                               const Vector (&sums)[kVectors]) {
    const Floats floor = V::Splat(op.relu ? 0.0F : -V::kInfinity);
    float* const output = op.output + column * op.output_stride;
    SM_UNROLL
    for (int v = 0; v < kVectors; v += kRowWords) {
      const int row = v / kRowWords * V::kWords;
      Floats total;
      if constexpr (kInteger) {
        total = V::Multiply(V::ToFloats(sums[v]),
                            V::Multiply(V::Load(op.row_scales + row, V::kWords),
                                        V::Splat(op.column_scales[column])));
      } else if constexpr (kRowWords == 2) {
        total = Isa::AddRuns({sums[v], sums[std::min(v + 1, kVectors - 1)]});
      } else {
        total = sums[v];
      }
      V::Store(V::Max(floor, V::Add(total, V::Load(op.bias + row, V::kWords))),
               output + row,
               v + kRowWords < kVectors ? V::kWords : op.rows - row);
    }
  }

 public:
  static constexpr PanelKernel kKernel = {&Run, V::kWords, kMostVectors,
                                          kPairs};
};

template <typename Isa, typename Weight>
constexpr void UsePanels(KernelTable& table) {
  table.panels[static_cast<int>(TypeOfWeight<Weight>())] =
      PanelProduct<Isa, Weight>::kKernel;
}

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_PANEL_PRODUCT_H_
