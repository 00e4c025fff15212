// The inner loop of the fused cells.

#ifndef NUMERICS_KERNELS_NEON_CELL_LOOP_H_
#define NUMERICS_KERNELS_NEON_CELL_LOOP_H_

#include "numerics/kernels/generic/fused_cell.h"
#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/neon/isa.h"
#include "numerics/kernels/neon/pass.h"

namespace sparse_matmul::internal {

template <>
struct OwnCellLoop<Neon> : std::true_type {
  // Adds `cols` columns to the sums of each gate, and moves past them.
  template <typename Weight, typename Input, typename Vector, int kGates>
  static SM_INLINE void Add(int cols, const Weight*& weights,
                            const Input*& input, Vector (&sums)[kGates]) {
    if (cols == 0) return;
    asm volatile("" ::: "memory");  // The compiler cannot see a pass's loads.
    using Half = typename Vector::Half;
    neon::Register halves[2 * kGates];
    SM_UNROLL
    for (int g = 0; g < kGates; ++g) {
      halves[2 * g] = reinterpret_cast<neon::Register>(sums[g].low);
      halves[2 * g + 1] = reinterpret_cast<neon::Register>(sums[g].high);
    }
    static_assert(Panel<Weight, kGates>::kShape.sums() == 2 * kGates);
    neon::Pass<Panel<Weight, kGates>, Input>::Run(
        static_cast<size_t>(cols) / kFusedCellCols, weights, input,
        /*input=*/nullptr, /*stride=*/0, halves);
    SM_UNROLL
    for (int g = 0; g < kGates; ++g) {
      sums[g] = {reinterpret_cast<Half>(halves[2 * g]),
                 reinterpret_cast<Half>(halves[2 * g + 1])};
    }
    weights += ptrdiff_t{cols} * kGates * kWordsInVector;
    input += cols;
  }

 private:
  template <typename Weight, int kGates>
  struct Panel {
    // The types up to fixed16 have the numbers of their arithmetics.
    static constexpr neon::Shape kShape = {
        static_cast<neon::Arithmetic>(TypeOfWeight<Weight>()),
        {kGates * kWordsInVector, kFusedCellCols, 1, 1, 1},
        /*batch=*/1,
        /*dense=*/true};
  };
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_NEON_CELL_LOOP_H_
