// A recurrent product and its gates in one loop, so that the sums never leave
// their registers and the gates are computed while the next weights arrive.

#ifndef NUMERICS_KERNELS_GENERIC_FUSED_CELL_H_
#define NUMERICS_KERNELS_GENERIC_FUSED_CELL_H_

#include "numerics/kernels/generic/gates.h"
#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/weights.h"

namespace sparse_matmul::internal {

// An ISA with an inner loop of its own specialises this, and gives it an `Add`.
template <typename Isa>
struct OwnCellLoop : std::false_type {};

// `Weight` is as for a Product, and CellGroup has the layout. With integers it
// gives the bits of the separate kernels.
template <typename Isa, typename Weight, int kGates>
class FusedCell {
 public:
  static void Run(const FusedCellOperands& operands) {
    const FusedCellOperands op = operands;
    G::template Run<kGates>(op.cell, [&](auto round) SM_INLINED {
      const CellGroup* group = op.first_group;
      Sums sums(op, group, op.groups);
      sums.Add(group->cols);
      for (int left = op.groups - 1; left >= 0; --left) {
        typename G::template Terms<kGates> terms{
            group->first_unit, group->units, {}, {}};
        const float* thin = sums.Finish(op.input_scale, terms.h);
        int cols = 0;
        if (left > 0) {
          group += op.direction;
          sums = Sums(op, group, left);
          cols = group->cols;
        }
        if constexpr (!kFixed) sums.PrefetchLines(0, kLinesDuringGates);
        FindInputTerms(op, thin, terms.unit, terms.count, terms.x);
        // The gates are one long chain, longer than a CPU looks ahead. Cut in
        // three, with the next group's product in the gaps, they cost little.
        const int quarter =
            kFixed ? cols / (4 * kFusedCellCols) * kFusedCellCols : 0;
        sums.Add(quarter);
        round(terms, [&]() SM_INLINED { sums.Add(2 * quarter); });
        sums.Add(cols - 3 * quarter);
      }
    });
  }

 private:
  static constexpr ElementType kType = TypeOfWeight<Weight>();
  static constexpr bool kFixed = IsInteger(kType);
  static constexpr int kWords = VectorMath<Isa>::kWords;
  using G = Gates<Isa, /*kFma=*/!kFixed>;
  using Floats = typename Isa::Floats;
  using Input = InputOf<Weight>;
  using Vector = std::conditional_t<kFixed, typename Isa::Ints, Floats>;

  static constexpr int kInputsInWord = InputsInWord(kType);
  // A float addition takes several cycles, as does a wide integer multiply-add,
  // so each gate then has two sums.
  static constexpr int kChains =
      !kFixed || (kWords > kWordsInVector && kInputsInWord == 2) ? 2 : 1;
  // Float gates are short and need the registers, so they run whole, while this
  // many cache lines arrive.
  static constexpr int kLinesDuringGates = 12;

  // Integer weights are prefetched a group ahead, in either direction, unless
  // two groups would crowd level 1.
  static constexpr int kColumnBytes = kWords * sizeof(Weight);  // In a gate.
  static constexpr int kMostColsAhead = 2048 / kColumnBytes;
  static constexpr ptrdiff_t kBytesAhead = 2048;
  static constexpr int kLinesInStep =
      (kFusedCellCols * kGates * kColumnBytes + 63) / 64;

  // Loads a vector, and moves past it.
  template <typename T>
  static SM_INLINE auto Take(const T*& from) {
    const T* const first = from;
    from += std::is_same_v<T, Weight> ? kInputsInWord * kWords : kWords;
    return LoadWeights<
        Isa, std::conditional_t<std::is_same_v<T, float>, Floats, Vector>>(
        first);
  }

  // The product of one group, as far as it has got.
  class Sums {
   public:
    // `left` groups remain, this one included.
    SM_INLINE Sums(const FusedCellOperands& op, const CellGroup* group,
                   int left)
        : weights_(reinterpret_cast<const Weight*>(op.weights + group->offset)),
          input_(static_cast<const Input*>(op.input) + group->first_col),
          ahead_(group->cols > kMostColsAhead ? kBytesAhead
                 : left > 1 ? group[op.direction].offset - group->offset
                            : 0) {}

    SM_INLINE void PrefetchLines(ptrdiff_t bytes_ahead, int lines) const {
      const uintptr_t first =
          reinterpret_cast<uintptr_t>(weights_) + bytes_ahead;
      SM_UNROLL
      for (uintptr_t i = 0; i < static_cast<uintptr_t>(lines); ++i) {
        // It may lie outside the weights, where a pointer could not go.
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch(reinterpret_cast<const void*>(first + 64 * i));
      }
    }

    SM_INLINE void Add(int cols) {
      if constexpr (OwnCellLoop<Isa>::value) {
        OwnCellLoop<Isa>::Add(cols, weights_, input_, sums_[0]);
      } else {
        AddByPrimitives(cols);
      }
    }

    SM_INLINE_BULKY void AddByPrimitives(int cols) {
      for (const Input* end = input_ + cols; input_ != end;
           input_ += kFusedCellCols) {
        if constexpr (kFixed) PrefetchLines(ahead_, kLinesInStep);
        SM_UNROLL
        for (int word = 0; word < kFusedCellCols / kInputsInWord; ++word) {
          const auto inputs =
              Isa::template Broadcast<Vector, 1>(input_ + word * kInputsInWord);
          SM_UNROLL
          for (int g = 0; g < kGates; ++g) {
            Vector& sum = sums_[word % kChains][g];
            sum = MultiplyAddAs<Isa, kType>(inputs, Take(weights_), sum);
          }
        }
      }
    }

    // Returns what follows the group's bias.
    SM_INLINE_BULKY const float* Finish(float input_scale,
                                        Floats (&h)[kGates]) const {
      // The next group has up to six more vectors for each gate.
      if constexpr (kFixed) PrefetchLines(ahead_, 3 * kGates);
      const auto* corrections = reinterpret_cast<const int32_t*>(weights_);
      Vector totals[kGates];
      SM_UNROLL
      for (int g = 0; g < kGates; ++g) {
        totals[g] = sums_[0][g];
        if constexpr (kChains > 1) totals[g] = Isa::Add(totals[g], sums_[1][g]);
        if constexpr (kType == ElementType::kInt8)
          totals[g] = Isa::Add(totals[g], Take(corrections));
      }
      const auto* rest = reinterpret_cast<const float*>(corrections);
      SM_UNROLL
      for (int g = 0; g < kGates; ++g) {
        if constexpr (kFixed) {
          h[g] =
              Isa::Multiply(Isa::ToFloats(totals[g]),
                            Isa::Multiply(Take(rest), Isa::Splat(input_scale)));
        } else {
          h[g] = totals[g];
        }
      }
      SM_UNROLL
      for (int g = 0; g < kGates; ++g) h[g] = Isa::Add(h[g], Take(rest));
      return rest;
    }

   private:
    const Weight* weights_;
    const Input* input_;
    ptrdiff_t ahead_;  // From the weights in use to those to prefetch.
    Vector sums_[kChains][kGates] = {};
  };

  static SM_INLINE_BULKY void FindInputTerms(const FusedCellOperands& op,
                                             const float* thin, ptrdiff_t unit,
                                             int count, Floats (&x)[kGates]) {
    if (op.cell.x.values != nullptr) G::LoadTerms(op.cell.x, unit, count, x);
    for (int c = 0; c < op.thin_cols; ++c) {
      const Floats input = Isa::Splat(op.thin_inputs[c]);
      SM_UNROLL
      for (int g = 0; g < kGates; ++g)
        x[g] = Isa::Add(x[g], Isa::Multiply(Take(thin), input));
    }
    G::AddTerms(op.cell.addend, unit, count, x);
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_FUSED_CELL_H_
