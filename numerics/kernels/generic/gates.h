// The gates of a GRU and of an LSTM, in float arithmetic whatever the types
// around them.

#ifndef NUMERICS_KERNELS_GENERIC_GATES_H_
#define NUMERICS_KERNELS_GENERIC_GATES_H_

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/vector_math.h"

namespace sparse_matmul::internal {

// With `kFma`, results may differ between ISAs.
template <typename Isa, bool kFma>
class Gates {
 public:
  using V = VectorMath<Isa>;
  using Floats = typename Isa::Floats;

  // The terms of up to a vector of units.
  template <int kGates>
  struct Terms {
    ptrdiff_t unit;
    int count;
    Floats x[kGates];
    Floats h[kGates];
  };

  static void Gru(const GateOperands& op) {
    const bool fixed_terms = op.term_format.type != ElementType::kFloat32;
    if (op.state_format.type == ElementType::kFloat32) {
      return fixed_terms ? GruInPlace<int32_t, float>(op)
                         : GruInPlace<float, float>(op);
    }
    return fixed_terms ? GruInPlace<int32_t, int16_t>(op)
                       : GruInPlace<float, int16_t>(op);
  }

  template <int kGates>
  static void Cell(const CellOperands& operands) {
    const CellOperands op = operands;
    Run<kGates>(op, [&](auto round) SM_INLINED {
      for (ptrdiff_t sequence = 0; sequence < op.sequences; ++sequence) {
        const ptrdiff_t first = sequence * op.units;
        V::ForEachVector(0, op.units, [&](ptrdiff_t i, int n) SM_INLINED {
          Terms<kGates> terms{first + i, n, {}, {}};
          LoadTerms(op.h, first * kGates + i, n, terms.h);
          LoadTerms(op.x, first * kGates + i, n, terms.x);
          AddTerms(op.addend, first * kGates + i, n, terms.x);
          round(terms, []() SM_INLINED {});
        });
      }
    });
  }

  // Runs a GRU, which has three gates, or an LSTM. `for_each(round)` must call
  // `round(terms, meanwhile)` for some units, in any order. A round calls
  // `meanwhile()` half-way.
  template <int kGates, typename ForEach>
  static SM_INLINE void Run(const CellOperands& op, ForEach for_each) {
    if constexpr (kGates == 3) {
      RunGru(op.state, op.hidden, Numbers<float>({}), for_each);
    } else {
      RunLstm(op, for_each);
    }
  }

  template <int kGates>
  static SM_INLINE_BULKY void LoadTerms(GateTerms from, ptrdiff_t unit,
                                        int count, Floats (&to)[kGates]) {
    SM_UNROLL
    for (int g = 0; g < kGates; ++g)
      to[g] = V::Load(from.values + g * from.stride + unit, count);
  }

  // Does nothing if `from` is null.
  template <int kGates>
  static SM_INLINE_BULKY void AddTerms(GateTerms from, ptrdiff_t unit,
                                       int count, Floats (&to)[kGates]) {
    if (from.values == nullptr) return;
    Floats more[kGates];
    LoadTerms(from, unit, count, more);
    SM_UNROLL
    for (int g = 0; g < kGates; ++g) to[g] = V::Add(to[g], more[g]);
  }

 private:
  // Reads and writes numbers of one format as floats.
  template <typename T>
  class Numbers {
   public:
    explicit SM_INLINE Numbers(NumberFormat format)
        : one_(static_cast<float>(int64_t{1} << format.fraction_bits)),
          ulp_(1 / one_) {}

    SM_INLINE Floats Load(const void* from, ptrdiff_t at, int count) const {
      const auto v = V::Load(static_cast<const T*>(from) + at, count);
      if constexpr (std::is_integral_v<T>) {
        return V::Multiply(V::ToFloats(v), V::Splat(ulp_));
      } else {
        return v;
      }
    }

    SM_INLINE void Store(Floats v, void* to, ptrdiff_t at, int count) const {
      T* const first = static_cast<T*>(to) + at;
      if constexpr (std::is_integral_v<T>) {
        V::Store(V::ToInts(V::Multiply(v, V::Splat(one_))), first, count);
      } else {
        V::Store(v, first, count);
      }
    }

   private:
    float one_;
    float ulp_;
  };

  template <typename Term, typename State>
  static void GruInPlace(const GateOperands op) {
    const Numbers<Term> numbers(op.term_format);
    RunGru(op.state, op.state, Numbers<State>(op.state_format),
           [&](auto round) SM_INLINED {
             V::ForEachVector(
                 op.begin, op.end, [&](ptrdiff_t i, int n) SM_INLINED {
                   Terms<3> terms{i, n, {}, {}};
                   SM_UNROLL
                   for (ptrdiff_t g = 0; g < 3; ++g) {
                     terms.x[g] =
                         numbers.Load(op.input, g * op.state_size + i, n);
                     terms.h[g] =
                         numbers.Load(op.recurrent, g * op.state_size + i, n);
                   }
                   round(terms, []() SM_INLINED {});
                 });
           });
  }

  // Each round finishes the units of the round before, whose candidate is by
  // then ready, beside the gates of its own.
  template <typename State, typename ForEach>
  static SM_INLINE void RunGru(const void* state, void* hidden,
                               const Numbers<State> numbers, ForEach for_each) {
    Floats update = V::Splat(0.0F);
    Floats candidate_term = update;
    ptrdiff_t unit = 0;
    int count = 0;
    const auto finish = [&](Floats candidate) SM_INLINED {
      if (count == 0) return;
      const Floats change =
          V::Subtract(numbers.Load(state, unit, count), candidate);
      numbers.Store(V::Add(candidate, V::Multiply(update, change)), hidden,
                    unit, count);
    };
    for_each([&](const Terms<3>& t, auto meanwhile) SM_INLINED {
      Floats v[] = {V::Add(t.x[0], t.h[0]), V::Add(t.x[1], t.h[1]),
                    candidate_term};
      V::template Squash<2, kFma>(v, meanwhile);
      finish(v[2]);
      update = v[1];
      candidate_term = V::Add(t.x[2], V::Multiply(v[0], t.h[2]));
      unit = t.unit;
      count = t.count;
    });
    Floats last[] = {candidate_term};
    V::template Squash<0, kFma>(last);
    finish(last[0]);
  }

  // Likewise, a round finishes the one before, whose new cell is ready.
  template <typename ForEach>
  static SM_INLINE void RunLstm(const CellOperands& op, ForEach for_each) {
    Floats cell = V::Splat(0.0F);
    Floats output_term = cell;
    ptrdiff_t unit = 0;
    int count = 0;
    const auto finish = [&](Floats output_gate, Floats squashed) SM_INLINED {
      if (count > 0)
        V::Store(V::Multiply(output_gate, squashed), op.hidden + unit, count);
    };
    for_each([&](const Terms<4>& t, auto meanwhile) SM_INLINED {
      Floats v[] = {V::Add(t.x[0], t.h[0]), V::Add(t.x[1], t.h[1]), output_term,
                    V::Add(t.x[2], t.h[2]), cell};
      output_term = V::Add(t.x[3], t.h[3]);
      V::template Squash<3, kFma>(v, meanwhile);
      finish(v[2], v[4]);
      unit = t.unit;
      count = t.count;
      cell = V::Add(V::Multiply(v[1], V::Load(op.state + unit, count)),
                    V::Multiply(v[0], v[3]));
      V::Store(cell, op.new_cell + unit, count);
    });
    Floats last[] = {output_term, cell};
    V::template Squash<1, kFma>(last);
    finish(last[0], last[1]);
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_GATES_H_
