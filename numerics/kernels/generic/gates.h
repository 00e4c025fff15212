// The gates of a GRU and of an LSTM, in float arithmetic whatever the types
// around them.

#ifndef NUMERICS_KERNELS_GENERIC_GATES_H_
#define NUMERICS_KERNELS_GENERIC_GATES_H_

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/vector_math.h"

namespace sparse_matmul::internal {

template <typename Isa>
class Gates {
 public:
  static void Gru(const GateOperands& operands) {
    const bool fixed_terms = operands.term_format.type != ElementType::kFloat32;
    if (operands.state_format.type == ElementType::kFloat32) {
      return fixed_terms ? GruOver<int32_t, float>(operands, operands.state)
                         : GruOver<float, float>(operands, operands.state);
    }
    return fixed_terms ? GruOver<int32_t, int16_t>(operands, operands.state)
                       : GruOver<float, int16_t>(operands, operands.state);
  }

  static void GruCell(const CellOperands& op) {
    GruOver<float, float>(
        {op.begin, op.end, op.units, {}, op.h, op.x, {}, op.hidden}, op.state);
  }

  // One unit's gates are a long chain of dependent operations. Separate short
  // loops let the CPU overlap several units.
  static void LstmCell(const CellOperands& operands) {
    const CellOperands op = operands;
    for (int unit = op.begin; unit < op.end; unit += kWordsInVector) {
      const int count = op.end - unit;
      const Floats fresh =
          V::Multiply(V::Gate(Term(op, 0, unit)), V::Tanh(Term(op, 2, unit)));
      const Floats kept = V::Multiply(V::Gate(Term(op, 1, unit)),
                                      V::Load(op.state + unit, count));
      V::Store(V::Add(kept, fresh), op.new_cell + unit, count);
    }
    for (int unit = op.begin; unit < op.end; unit += kWordsInVector) {
      const int count = op.end - unit;
      V::Store(V::Multiply(V::Gate(Term(op, 3, unit)),
                           V::Tanh(V::Load(op.new_cell + unit, count))),
               op.hidden + unit, count);
    }
  }

 private:
  using V = VectorMath<Isa>;
  using Floats = typename Isa::Floats;

  static SM_INLINE Floats Term(const CellOperands& op, ptrdiff_t gate,
                               int unit) {
    const ptrdiff_t at = gate * op.units + unit;
    return V::Add(V::Load(op.x + at, op.end - unit),
                  V::Load(op.h + at, op.end - unit));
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
    for (int unit = op.begin; unit < op.end; unit += kWordsInVector) {
      const int count = op.end - unit;
      Floats x[3];
      Floats h[3];
      SM_UNROLL
      for (ptrdiff_t gate = 0; gate < 3; ++gate) {
        x[gate] = terms.Load(op.input, gate * op.state_size + unit, count);
        h[gate] = terms.Load(op.recurrent, gate * op.state_size + unit, count);
      }
      const Floats reset = V::Gate(V::Add(x[0], h[0]));
      const Floats update = V::Gate(V::Add(x[1], h[1]));
      const Floats candidate = V::Tanh(V::Add(x[2], V::Multiply(reset, h[2])));
      const Floats change =
          V::Subtract(states.Load(old_state, unit, count), candidate);
      states.Store(V::Add(candidate, V::Multiply(update, change)), op.state,
                   unit, count);
    }
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_GATES_H_
