// How products load their weights and indices, and multiply, whatever the type.

#ifndef NUMERICS_KERNELS_GENERIC_WEIGHTS_H_
#define NUMERICS_KERNELS_GENERIC_WEIGHTS_H_

#include "numerics/kernels/generic/prelude.h"

namespace sparse_matmul::internal {

// What the products of such weights are summed in.
template <typename Weight>
using SumOf =
    std::conditional_t<IsInteger(TypeOfWeight<Weight>()), int32_t, float>;
template <typename Isa, typename Weight>
using SumsOf = std::conditional_t<IsInteger(TypeOfWeight<Weight>()),
                                  typename Isa::Ints, typename Isa::Floats>;

// Points at each column of a batch.
template <typename Input, int kBatch>
SM_INLINE void FindInputs(const ProductOperands& operands, int first_column,
                          const Input* (&inputs)[kBatch]) {
  SM_UNROLL
  for (int b = 0; b < kBatch; ++b) {
    inputs[b] = Opaque(static_cast<const Input*>(operands.input) +
                       (first_column + b) * operands.input_stride);
  }
}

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

// Loads are what limits a scattered product, so with `kTogether` 16-bit indices
// come in twos or fours. That takes registers, which a narrow batch lacks.
template <bool kTogether, typename Index, int kCount>
SM_INLINE void LoadIndices(const Index* from, size_t (&cols)[kCount]) {
  if constexpr (kTogether && sizeof(Index) == 2 && kCount > 2) {
    static_assert(kCount == 3 || kCount % 4 == 0);
    SM_UNROLL
    for (int i = 0; i < kCount; i += 4) {
      uint64_t four = 0;
      std::memcpy(&four, from + i, sizeof(four));
      cols[i] = four & 0xFFFF;
      cols[i + 1] = static_cast<uint32_t>(four) >> 16;
      cols[i + 2] = four >> 32 & 0xFFFF;
      if constexpr (kCount != 3) cols[i + 3] = four >> 48;
    }
  } else if constexpr (kTogether && sizeof(Index) == 2 && kCount == 2) {
    uint32_t pair = 0;
    std::memcpy(&pair, from, sizeof(pair));
    cols[0] = pair & 0xFFFF;
    cols[1] = pair >> 16;
  } else {
    SM_UNROLL
    for (int i = 0; i < kCount; ++i) cols[i] = from[i];
  }
}

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_WEIGHTS_H_
