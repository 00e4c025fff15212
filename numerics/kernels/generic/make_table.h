// Instantiates the generic kernels for one ISA, around its products.

#ifndef NUMERICS_KERNELS_GENERIC_MAKE_TABLE_H_
#define NUMERICS_KERNELS_GENERIC_MAKE_TABLE_H_

#include "numerics/kernels/generic/elementwise.h"
#include "numerics/kernels/generic/fused_cell.h"
#include "numerics/kernels/generic/gates.h"
#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/scaling.h"
#include "numerics/kernels/generic/small_cell.h"
#include "numerics/kernels/generic/small_products.h"
#include "numerics/kernels/generic/stack.h"

namespace sparse_matmul::internal {

template <typename Isa, int... kUnary>
constexpr std::array<UnaryKernel, kUnaryFunctions> MakeUnaryTable(
    std::integer_sequence<int, kUnary...> /*functions*/) {
  return {
      &Elementwise<Isa>::template Map<static_cast<UnaryFunction>(kUnary)>...};
}

template <typename Isa, int... kBinary>
constexpr std::array<BinaryKernel, kBinaryFunctions> MakeBinaryTable(
    std::integer_sequence<int, kBinary...> /*functions*/) {
  return {&Elementwise<Isa>::template Combine<static_cast<BinaryFunction>(
      kBinary)>...};
}

template <typename Isa, bool kFma>
constexpr CellKernels MakeCellKernels() {
  return {&Gates<Isa, kFma>::template Cell<3>,
          &Gates<Isa, kFma>::template Cell<4>};
}

template <typename Isa, typename Weight>
constexpr FusedCellKernels MakeFusedCellKernels() {
  if constexpr (kFewRegisters<Isa> &&
                std::is_same_v<Weight, csrblocksparse::fp16>) {
    return {};  // As for its products.
  } else {
    return {&FusedCell<Isa, Weight, 3>::Run, &FusedCell<Isa, Weight, 4>::Run,
            VectorMath<Isa>::kWords};
  }
}

template <typename Isa>
constexpr KernelTable MakeKernelTable(const ProductTables& products) {
  return {
      Isa::kName,
      products,
      Isa::kInt8Offset,
      kFewRegisters<Isa>,
      OwnCellLoop<Isa>::value,
      Isa::kLeastTwoFourBytes,
      MakeUnaryTable<Isa>(std::make_integer_sequence<int, kUnaryFunctions>()),
      MakeBinaryTable<Isa>(std::make_integer_sequence<int, kBinaryFunctions>()),
      {&Elementwise<Isa>::template Reduce<Reduction::kSum>,
       &Elementwise<Isa>::template Reduce<Reduction::kMean>,
       &Elementwise<Isa>::template Reduce<Reduction::kMax>,
       &Elementwise<Isa>::ReduceToMaximum},
      &Elementwise<Isa>::Copy,
      &Elementwise<Isa>::Where,
      &Gates<Isa, false>::Gru,
      MakeCellKernels<Isa, false>(),
      MakeCellKernels<Isa, true>(),
      &Elementwise<Isa>::AddColumns,
      &Elementwise<Isa>::AddProducts,
      &SmallProducts<Isa>::Contract,
      &SmallProducts<Isa>::Depthwise,
      &Elementwise<Isa>::Sample,
      &Scaling<Isa>::MaxMagnitude,
      &Scaling<Isa>::EvenOut,
      &Scaling<Isa>::Quantize,
      &Scaling<Isa>::QuantizeBytes,
      &Scaling<Isa>::QuantizeHalves,
      &SmallProducts<Isa>::Dot,
      &Scaling<Isa>::IsFinite,
      StackLoop<Isa>::kKernels,
      {MakeSmallCell<Isa, 1>(), MakeSmallCell<Isa, 2>(),
       MakeSmallCell<Isa, 3>()},
      {MakeFusedCellKernels<Isa, float>(),
       MakeFusedCellKernels<Isa, csrblocksparse::bfloat16>(),
       MakeFusedCellKernels<Isa, csrblocksparse::fp16>(),
       MakeFusedCellKernels<Isa, int16_t>()}};
}

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_MAKE_TABLE_H_
