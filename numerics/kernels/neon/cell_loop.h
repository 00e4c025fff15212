// The inner loop of the fused cells and the small cells.

#ifndef NUMERICS_KERNELS_NEON_CELL_LOOP_H_
#define NUMERICS_KERNELS_NEON_CELL_LOOP_H_

#include "numerics/kernels/generic/fused_cell.h"
#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/neon/isa.h"
#include "numerics/kernels/neon/pass.h"

namespace sparse_matmul::internal {

template <>
struct OwnCellLoop<Neon> : std::true_type {
  // Adds `cols` columns to some vectors of sums, and moves past them.
  template <typename Weight, typename Input, typename Vector, int kVectors>
  static SM_INLINE void Add(int cols, const Weight*& weights,
                            const Input*& input, Vector (&sums)[kVectors]) {
    if (cols == 0) return;
    asm volatile("" ::: "memory");  // The compiler cannot see a pass's loads.
    using Half = typename Vector::Half;
    neon::Register halves[2 * kVectors];
    SM_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      halves[2 * v] = reinterpret_cast<neon::Register>(sums[v].low);
      halves[2 * v + 1] = reinterpret_cast<neon::Register>(sums[v].high);
    }
    using Loop = Panel<Weight, kVectors>;
    static_assert(Loop::kShape.chains() == 1);
    SM_UNROLL
    for (int i = 0; i < 2 * kVectors; i += Loop::kShape.sums()) {
      neon::Pass<Loop, Input>::Run(static_cast<size_t>(cols) / kFusedCellCols,
                                   weights + 4 * i, input,
                                   /*input=*/nullptr, /*stride=*/0, halves + i);
    }
    SM_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      sums[v] = {reinterpret_cast<Half>(halves[2 * v]),
                 reinterpret_cast<Half>(halves[2 * v + 1])};
    }
    weights += ptrdiff_t{cols} * kVectors * kWordsInVector;
    input += cols;
  }

 private:
  template <typename Weight, int kVectors>
  struct Panel {
    // The types up to fixed16 have the numbers of their arithmetics.
    static constexpr neon::Shape kShape = {
        static_cast<neon::Arithmetic>(TypeOfWeight<Weight>()),
        {kVectors * kWordsInVector, kFusedCellCols, 1, 1, 1},
        /*batch=*/1,
        /*dense=*/true};
  };
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_NEON_CELL_LOOP_H_
