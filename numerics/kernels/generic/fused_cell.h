// A recurrent product and its gates in one loop, so that the sums never leave
// their registers and the gates are computed while the next weights arrive.

#ifndef NUMERICS_KERNELS_GENERIC_FUSED_CELL_H_
#define NUMERICS_KERNELS_GENERIC_FUSED_CELL_H_

#include "numerics/kernels/generic/gates.h"
#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal {

// An ISA with an inner loop of its own specialises this, and gives it an `Add`.
template <typename Isa>
struct OwnCellLoop : std::false_type {};

// `Weight` is float, bfloat16, fp16 or int16_t. CellGroup has the layout. With
// int16_t it gives the bits of the separate kernels.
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
  static constexpr bool kFixed = std::is_same_v<Weight, int16_t>;
  using G = Gates<Isa, /*kFma=*/!kFixed>;
  using Floats = typename Isa::Floats;
  using Input = std::conditional_t<kFixed, int16_t, float>;
  using Vector = std::conditional_t<kFixed, typename Isa::Ints, Floats>;

  static constexpr int kInputsInWord = kFixed ? 2 : 1;
  // A float addition takes several cycles, so each gate has two sums.
  static constexpr int kChains = kFixed ? 1 : 2;
  // Float gates are short and need the registers, so they run whole, while this
  // many cache lines arrive.
  static constexpr int kLinesDuringGates = 12;

  // Fixed16 weights are prefetched a group ahead, in either direction, unless
  // two groups would crowd level 1.
  static constexpr int kMostColsAhead = 128;
  static constexpr ptrdiff_t kBytesAhead = 2048;

  // Loads a vector, and moves past it.
  template <typename T>
  static SM_INLINE auto Take(const T*& from) {
    const T* const first = from;
    from += std::is_integral_v<T> ? 2 * kWordsInVector : kWordsInVector;
    if constexpr (std::is_arithmetic_v<T>) {
      return Isa::template Gather<
          std::conditional_t<std::is_integral_v<T>, Vector, Floats>, 1>(
          {first});
    } else {
      return Isa::Widen(first);
    }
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
        if constexpr (kFixed) PrefetchLines(ahead_, kGates);
        SM_UNROLL
        for (int word = 0; word < kFusedCellCols / kInputsInWord; ++word) {
          const auto inputs =
              Isa::template Broadcast<Vector, 1>(input_ + word * kInputsInWord);
          SM_UNROLL
          for (int g = 0; g < kGates; ++g) {
            Vector& sum = sums_[word % kChains][g];
            sum = Isa::MultiplyAdd(inputs, Take(weights_), sum);
          }
        }
      }
    }

    // Returns what follows the group's bias.
    SM_INLINE_BULKY const float* Finish(float input_scale,
                                        Floats (&h)[kGates]) const {
      // The next group has up to six more vectors for each gate.
      if constexpr (kFixed) PrefetchLines(ahead_, 3 * kGates);
      const auto* rest = reinterpret_cast<const float*>(weights_);
      SM_UNROLL
      for (int g = 0; g < kGates; ++g) {
        if constexpr (kFixed) {
          h[g] =
              Isa::Multiply(Isa::ToFloats(sums_[0][g]),
                            Isa::Multiply(Take(rest), Isa::Splat(input_scale)));
        } else {
          h[g] = Isa::Add(sums_[0][g], sums_[1][g]);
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
