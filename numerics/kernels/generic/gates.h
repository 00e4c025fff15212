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

  template <typename Term, typename State>
  static void GruOver(const GateOperands op, const void* old_state) {
    const Numbers<Term> terms(op.term_format);
    const Numbers<State> states(op.state_format);
    V::ForEachVector(
        op.begin, op.end, [&](ptrdiff_t unit, int count) SM_INLINED {
          Floats x[3];
          Floats h[3];
          SM_UNROLL
          for (ptrdiff_t gate = 0; gate < 3; ++gate) {
            x[gate] = terms.Load(op.input, gate * op.state_size + unit, count);
            h[gate] =
                terms.Load(op.recurrent, gate * op.state_size + unit, count);
          }
          Floats gates[] = {V::Add(x[0], h[0]), V::Add(x[1], h[1])};
          V::template Squash<2, kFused>(gates);
          Floats candidate[] = {V::Add(x[2], V::Multiply(gates[0], h[2]))};
          V::template Squash<0, kFused>(candidate);
          const Floats change =
              V::Subtract(states.Load(old_state, unit, count), candidate[0]);
          states.Store(V::Add(candidate[0], V::Multiply(gates[1], change)),
                       op.state, unit, count);
        });
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_GATES_H_
