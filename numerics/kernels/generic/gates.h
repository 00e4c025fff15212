// The gates of a GRU and of an LSTM, in float arithmetic whatever the types
// around them.

#ifndef NUMERICS_KERNELS_GENERIC_GATES_H_
#define NUMERICS_KERNELS_GENERIC_GATES_H_

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/vector_math.h"

namespace sparse_matmul::internal {

// With `kFused`, results may differ between ISAs.
template <typename Isa, bool kFused>
class Gates {
 public:
  static void Gru(const GateOperands& op) {
    const bool fixed_terms = op.term_format.type != ElementType::kFloat32;
    if (op.state_format.type == ElementType::kFloat32) {
      return fixed_terms ? GruOver<int32_t, float>(op, op.state)
                         : GruOver<float, float>(op, op.state);
    }
    return fixed_terms ? GruOver<int32_t, int16_t>(op, op.state)
                       : GruOver<float, int16_t>(op, op.state);
  }

  static void GruCell(const CellOperands& op) {
    GruOver<float, float>(
        {op.begin, op.end, op.units, {}, op.h, op.x, {}, op.hidden}, op.state);
  }

  // Each round finishes the vector of units before it, whose new cell is by
  // then ready, beside the gates of its own.
  static void LstmCell(const CellOperands& operands) {
    const CellOperands op = operands;
    Floats cell = V::Splat(0.0F);
    Floats output_term = cell;
    ptrdiff_t last_unit = op.begin;
    V::ForEachVector(op.begin, op.end, [&](ptrdiff_t i, int n) SM_INLINED {
      Floats v[] = {Term(op, 0, i, n), Term(op, 1, i, n), output_term,
                    Term(op, 2, i, n), cell};
      V::template Squash<3, kFused>(v);
      if (i > op.begin)
        V::Store(V::Multiply(v[2], v[4]), op.hidden + last_unit,
                 kWordsInVector);
      cell = V::Add(V::Multiply(v[1], V::Load(op.state + i, n)),
                    V::Multiply(v[0], v[3]));
      V::Store(cell, op.new_cell + i, n);
      output_term = Term(op, 3, i, n);
      last_unit = i;
    });
    Floats last[] = {output_term, cell};
    V::template Squash<1, kFused>(last);
    V::Store(V::Multiply(last[0], last[1]), op.hidden + last_unit,
             static_cast<int>(op.end - last_unit));
  }

 private:
  using V = VectorMath<Isa>;
  using Floats = typename Isa::Floats;

  static SM_INLINE Floats Term(const CellOperands& op, ptrdiff_t gate,
                               ptrdiff_t unit, int count) {
    const ptrdiff_t at = gate * op.units + unit;
    return V::Add(V::Load(op.x + at, count), V::Load(op.h + at, count));
  }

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

  // As in LstmCell, each round finishes the vector of units before it.
  template <typename Term, typename State>
  static void GruOver(const GateOperands op, const void* old_state) {
    const Numbers<Term> terms(op.term_format);
    const Numbers<State> states(op.state_format);
    Floats update = V::Splat(0.0F);
    Floats candidate_term = update;
    ptrdiff_t last_unit = op.begin;
    const auto finish = [&](Floats candidate, int count) SM_INLINED {
      const Floats change =
          V::Subtract(states.Load(old_state, last_unit, count), candidate);
      states.Store(V::Add(candidate, V::Multiply(update, change)), op.state,
                   last_unit, count);
    };
    V::ForEachVector(op.begin, op.end, [&](ptrdiff_t i, int n) SM_INLINED {
      const auto load = [&](const void* from, ptrdiff_t gate) SM_INLINED {
        return terms.Load(from, gate * op.state_size + i, n);
      };
      Floats v[] = {V::Add(load(op.input, 0), load(op.recurrent, 0)),
                    V::Add(load(op.input, 1), load(op.recurrent, 1)),
                    candidate_term};
      V::template Squash<2, kFused>(v);
      if (i > op.begin) finish(v[2], kWordsInVector);
      update = v[1];
      candidate_term =
          V::Add(load(op.input, 2), V::Multiply(v[0], load(op.recurrent, 2)));
      last_unit = i;
    });
    Floats last[] = {candidate_term};
    V::template Squash<0, kFused>(last);
    finish(last[0], static_cast<int>(op.end - last_unit));
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_GATES_H_
