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
      return fixed_terms ? GruInPlace<int32_t, float>(op)
                         : GruInPlace<float, float>(op);
    }
    return fixed_terms ? GruInPlace<int32_t, int16_t>(op)
                       : GruInPlace<float, int16_t>(op);
  }

  static void GruCell(const CellOperands& op) {
    if (op.addend.values != nullptr)
      return GruOver(0, op.units, Cell<true>{op});
    GruOver(0, op.units, Cell<false>{op});
  }

  static void LstmCell(const CellOperands& op) {
    if (op.addend.values != nullptr) return LstmOver(Cell<true>{op});
    LstmOver(Cell<false>{op});
  }

 private:
  using V = VectorMath<Isa>;
  using Floats = typename Isa::Floats;

  // The operands of a model's cell, `count` units at a time.
  template <bool kAddend>
  struct Cell {
    const CellOperands op;

    static SM_INLINE Floats Load(GateTerms terms, int gate, ptrdiff_t unit,
                                 int count) {
      return V::Load(terms.values + gate * terms.stride + unit, count);
    }
    SM_INLINE Floats X(int gate, ptrdiff_t unit, int count) const {
      const Floats x = Load(op.x, gate, unit, count);
      return kAddend ? V::Add(x, Load(op.addend, gate, unit, count)) : x;
    }
    SM_INLINE Floats H(int gate, ptrdiff_t unit, int count) const {
      return Load(op.h, gate, unit, count);
    }
    SM_INLINE Floats State(ptrdiff_t unit, int count) const {
      return V::Load(op.state + unit, count);
    }
    SM_INLINE void SetHidden(Floats v, ptrdiff_t unit, int count) const {
      V::Store(v, op.hidden + unit, count);
    }
  };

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

  // The same as Cell, for a GRU whose numbers may be in fixed point.
  template <typename Term, typename Hidden>
  struct TypedGru {
    const GateOperands op;
    const Numbers<Term> terms;
    const Numbers<Hidden> states;

    SM_INLINE Floats X(ptrdiff_t gate, ptrdiff_t unit, int count) const {
      return terms.Load(op.input, gate * op.state_size + unit, count);
    }
    SM_INLINE Floats H(ptrdiff_t gate, ptrdiff_t unit, int count) const {
      return terms.Load(op.recurrent, gate * op.state_size + unit, count);
    }
    SM_INLINE Floats State(ptrdiff_t unit, int count) const {
      return states.Load(op.state, unit, count);
    }
    SM_INLINE void SetHidden(Floats v, ptrdiff_t unit, int count) const {
      states.Store(v, op.state, unit, count);
    }
  };

  template <typename Term, typename Hidden>
  static void GruInPlace(const GateOperands& op) {
    GruOver(op.begin, op.end,
            TypedGru<Term, Hidden>{op, Numbers<Term>(op.term_format),
                                   Numbers<Hidden>(op.state_format)});
  }

  // Each round finishes the vector of units before it, whose candidate is by
  // then ready, beside the gates of its own.
  template <typename Operands>
  static SM_INLINE void GruOver(int begin, int end, const Operands cell) {
    Floats update = V::Splat(0.0F);
    Floats candidate_term = update;
    ptrdiff_t last_unit = begin;
    const auto finish = [&](Floats candidate, int count) SM_INLINED {
      const Floats change =
          V::Subtract(cell.State(last_unit, count), candidate);
      cell.SetHidden(V::Add(candidate, V::Multiply(update, change)), last_unit,
                     count);
    };
    V::ForEachVector(begin, end, [&](ptrdiff_t i, int n) SM_INLINED {
      Floats v[] = {V::Add(cell.X(0, i, n), cell.H(0, i, n)),
                    V::Add(cell.X(1, i, n), cell.H(1, i, n)), candidate_term};
      V::template Squash<2, kFused>(v);
      if (i > begin) finish(v[2], kWordsInVector);
      update = v[1];
      candidate_term =
          V::Add(cell.X(2, i, n), V::Multiply(v[0], cell.H(2, i, n)));
      last_unit = i;
    });
    Floats last[] = {candidate_term};
    V::template Squash<0, kFused>(last);
    finish(last[0], static_cast<int>(end - last_unit));
  }

  // Likewise, a round finishes the vector before it, whose new cell is ready.
  template <typename Operands>
  static SM_INLINE void LstmOver(const Operands cell) {
    Floats memory = V::Splat(0.0F);
    Floats output_term = memory;
    ptrdiff_t last_unit = 0;
    V::ForEachVector(0, cell.op.units, [&](ptrdiff_t i, int n) SM_INLINED {
      const auto term = [&](int gate) SM_INLINED {
        return V::Add(cell.X(gate, i, n), cell.H(gate, i, n));
      };
      Floats v[] = {term(0), term(1), output_term, term(2), memory};
      V::template Squash<3, kFused>(v);
      if (i > 0)
        cell.SetHidden(V::Multiply(v[2], v[4]), last_unit, kWordsInVector);
      memory =
          V::Add(V::Multiply(v[1], cell.State(i, n)), V::Multiply(v[0], v[3]));
      V::Store(memory, cell.op.new_cell + i, n);
      output_term = term(3);
      last_unit = i;
    });
    Floats last[] = {output_term, memory};
    V::template Squash<1, kFused>(last);
    cell.SetHidden(V::Multiply(last[0], last[1]), last_unit,
                   static_cast<int>(cell.op.units - last_unit));
  }
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_GATES_H_
