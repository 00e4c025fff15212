// A cell so small that all its sums fit the registers. It is limited by the
// chain from one step's state to the next, so it keeps that short, and takes
// many steps in one call.

#ifndef NUMERICS_KERNELS_GENERIC_SMALL_CELL_H_
#define NUMERICS_KERNELS_GENERIC_SMALL_CELL_H_

#include "numerics/kernels/generic/fused_cell.h"
#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/vector_math.h"

namespace sparse_matmul::internal {

// SmallCellOperands has the layout.
template <typename Isa, int kGates, int kVectors>
class SmallCell {
 public:
  static void Run(const SmallCellOperands& operands) {
    const SmallCellOperands op = operands;
    const int last = op.units - (kVectors - 1) * kWords;
    // What a step leaves for the next need not go by way of the caller's
    // memory.
    const auto feeds = [&](BySteps<float> from, BySteps<const float> to) {
      return op.steps > 1 && from.first == to.at(1) && from.stride == to.stride;
    };
    const bool keeps_state =
        feeds(kGates == 4 ? op.new_cell : op.hidden, op.state);
    const bool keeps_input = feeds(op.hidden, op.input) && op.cols == op.units;
    Floats state[kVectors] = {};
    alignas(Floats) float kept[kVectors * kWords];
    for (ptrdiff_t step = 0; step < op.steps; ++step) {
      if (step == 0 || !keeps_state) Load(op.state.at(step), last, state);
      Terms x;
      const float* const weights = FindInputTerms(op, step, last, x);
      Terms h;
      Multiply(op, weights, step > 0 && keeps_input ? kept : op.input.at(step),
               x, h);
      Floats hidden[kVectors];
      if constexpr (kGates == 4) {
        Lstm(h, state, hidden);
        Store(state, last, op.new_cell.at(step));
      } else {
        Gru(x, h, state, hidden);
      }
      Store(hidden, kWords, kept);
      Store(hidden, last, op.hidden.at(step));
    }
  }

 private:
  using V = VectorMath<Isa>;
  using Floats = typename Isa::Floats;
  using Terms = Floats[kGates][kVectors];

  static constexpr ptrdiff_t kWords = V::kWords;
  // Enough sums to keep two multipliers busy.
  static constexpr int kChains =
      kGates * kVectors < 8 && !OwnCellLoop<Isa>::value ? 2 : 1;

  static SM_INLINE void Load(const float* from, int last,
                             Floats (&v)[kVectors]) {
    SM_UNROLL
    for (int i = 0; i < kVectors; ++i)
      v[i] = V::Load(from + i * kWords, i + 1 < kVectors ? kWords : last);
  }

  static SM_INLINE void Store(const Floats (&v)[kVectors], int last,
                              float* to) {
    SM_UNROLL
    for (int i = 0; i < kVectors; ++i)
      V::Store(v[i], to + i * kWords, i + 1 < kVectors ? kWords : last);
  }

  // Calls `body(gate, vector, weights)` for one column, and moves past it.
  template <typename Body>
  static SM_INLINE void ForColumn(const float*& weights, Body body) {
    SM_UNROLL
    for (int g = 0; g < kGates; ++g) {
      SM_UNROLL
      for (int v = 0; v < kVectors; ++v, weights += kWords)
        body(g, v, V::Load(weights, kWords));
    }
  }

  static SM_INLINE void AddColumn(const float*& weights, const float* input,
                                  Terms& sums) {
    const auto x = Isa::template Broadcast<Floats, 1>(input);
    ForColumn(weights, [&](int g, int v, Floats w) SM_INLINED {
      sums[g][v] = Isa::MultiplyAdd(x, w, sums[g][v]);
    });
  }

  static SM_INLINE void AddByOwnLoop(int cols, const float*& weights,
                                     const float*& input, Terms& sums) {
    Floats all[kGates * kVectors];
    SM_UNROLL
    for (int i = 0; i < kGates * kVectors; ++i)
      all[i] = sums[i / kVectors][i % kVectors];
    OwnCellLoop<Isa>::Add(cols, weights, input, all);
    SM_UNROLL
    for (int i = 0; i < kGates * kVectors; ++i)
      sums[i / kVectors][i % kVectors] = all[i];
  }

  // Returns the rest of the weights.
  static SM_INLINE const float* FindInputTerms(const SmallCellOperands& op,
                                               ptrdiff_t step, int last,
                                               Terms& x) {
    const float* weights = op.weights;
    ForColumn(weights, [&](int g, int v, Floats w) SM_INLINED { x[g][v] = w; });
    for (int col = 0; col < op.thin_cols; ++col)
      AddColumn(weights, op.thin_inputs.at(step) + col, x);
    for (const BySteps<const float>& terms : op.terms) {
      if (terms.first == nullptr) continue;
      SM_UNROLL
      for (ptrdiff_t g = 0; g < kGates; ++g) {
        Floats more[kVectors];
        Load(terms.at(step) + g * op.units, last, more);
        SM_UNROLL
        for (int v = 0; v < kVectors; ++v) x[g][v] = V::Add(x[g][v], more[v]);
      }
    }
    return weights;
  }

  // The h terms, plus the x terms of all but a GRU's candidate.
  static SM_INLINE void Multiply(const SmallCellOperands& op,
                                 const float* weights, const float* input,
                                 const Terms& x, Terms& h) {
    Terms other;
    ForColumn(weights, [&](int g, int v, Floats bias) SM_INLINED {
      h[g][v] = kGates == 3 && g == 2 ? bias : V::Add(x[g][v], bias);
      other[g][v] = V::Splat(0.0F);
    });
    const float* const end = input + op.cols;
    if constexpr (OwnCellLoop<Isa>::value) {
      AddByOwnLoop(op.cols - op.cols % kFusedCellCols, weights, input, h);
      for (; input < end; ++input) AddColumn(weights, input, h);
    } else {
      for (; input + 1 < end; input += 2) {
        AddColumn(weights, input, h);
        AddColumn(weights, input + 1, kChains == 2 ? other : h);
      }
      if (input < end) AddColumn(weights, input, h);
    }
    SM_UNROLL
    for (int g = 0; kChains == 2 && g < kGates; ++g) {
      SM_UNROLL
      for (int v = 0; v < kVectors; ++v) h[g][v] = V::Add(h[g][v], other[g][v]);
    }
  }

  static SM_INLINE_BULKY Floats Gate(Floats x) {
    return V::Add(V::template SquashSoon<true>(x, V::Splat(1.0F)),
                  V::Splat(0.5F));
  }

  // Any more would let the state grow without end.
  static SM_INLINE Floats AtMostOne(Floats gate) {
    return V::Min(V::Splat(1.0F), gate);
  }

  static SM_INLINE_BULKY Floats ScaledTanh(Floats x, Floats scale) {
    return V::template SquashSoon<false>(x, scale);
  }

  static SM_INLINE void Lstm(const Terms& t, Floats (&cell)[kVectors],
                             Floats (&hidden)[kVectors]) {
    SM_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Floats input = Gate(t[0][v]);
      const Floats forget = AtMostOne(Gate(t[1][v]));
      const Floats added =
          V::Multiply(input, ScaledTanh(t[2][v], V::Splat(1.0F)));
      cell[v] = V::FusedMultiplyAdd(forget, cell[v], added);
    }
    SM_UNROLL
    for (int v = 0; v < kVectors; ++v)
      hidden[v] = ScaledTanh(cell[v], Gate(t[kGates - 1][v]));
  }

  static SM_INLINE void Gru(const Terms& x, const Terms& h,
                            Floats (&state)[kVectors],
                            Floats (&hidden)[kVectors]) {
    SM_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Floats term = V::FusedMultiplyAdd(Gate(h[0][v]), h[2][v], x[2][v]);
      const Floats update = AtMostOne(Gate(h[1][v]));
      hidden[v] = state[v] =
          V::Add(V::Multiply(update, state[v]),
                 ScaledTanh(term, V::Subtract(V::Splat(1.0F), update)));
    }
  }
};

template <typename Isa, int kVectors>
constexpr SmallCellKernel MakeSmallCell() {
  return {VectorMath<Isa>::kWords * kVectors, &SmallCell<Isa, 3, kVectors>::Run,
          &SmallCell<Isa, 4, kVectors>::Run};
}

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_SMALL_CELL_H_
