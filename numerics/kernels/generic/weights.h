// The two primitives in which the types of weight differ.

#ifndef NUMERICS_KERNELS_GENERIC_WEIGHTS_H_
#define NUMERICS_KERNELS_GENERIC_WEIGHTS_H_

#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal {

template <typename Isa, typename Vector, typename Weight>
SM_INLINE Vector LoadWeights(const Weight* weights) {
  if constexpr (std::is_arithmetic_v<Weight>) {
    return Isa::template Gather<Vector, 1>({weights});
  } else {
    return Isa::Widen(weights);
  }
}

template <typename Isa, ElementType kType, typename Vector>
SM_INLINE Vector MultiplyAddAs(Vector inputs, Vector weights, Vector sum) {
  if constexpr (kType == ElementType::kInt8) {
    return Isa::MultiplyAddBytes(inputs, weights, sum);
  } else {
    return Isa::MultiplyAdd(inputs, weights, sum);
  }
}

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_WEIGHTS_H_
