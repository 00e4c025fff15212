// Chooses which product kernels are worth their size, and instantiates them.

#ifndef NUMERICS_KERNELS_NEON_PRODUCT_TABLE_H_
#define NUMERICS_KERNELS_NEON_PRODUCT_TABLE_H_

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/two_four.h"
#include "numerics/kernels/generic/windows.h"
#include "numerics/kernels/neon/isa.h"
#include "numerics/kernels/neon/product.h"
#include "numerics/kernels/neon/program.h"

namespace sparse_matmul::internal::neon {

// The primitives of 2:4 tiles and windows, with the dot-product extension.
struct NeonDot : Neon {
  static SM_INLINE Ints MultiplyAddBytes(Ints inputs, Ints weights, Ints sum) {
    const auto dot = [](int32x4_t a, int32x4_t b, int32x4_t c) SM_INLINED {
      return reinterpret_cast<int32x4_t>(
          neon::MultiplyAdd<Arithmetic::kInt8Dot, 0>(
              reinterpret_cast<Register>(a), reinterpret_cast<Register>(b),
              reinterpret_cast<Register>(c)));
    };
    return {dot(inputs.low, weights.low, sum.low),
            dot(inputs.high, weights.high, sum.high)};
  }
};

// The sums of five columns would leave no registers for a panel's operands.
// Columns gain little from company where they spend their time on inputs, as in
// single rows, or on multiplying, as int8 does without dot products.
constexpr int MaxBatch(Arithmetic arithmetic, TileFormat format) {
  const bool single_rows = ShapeOf(arithmetic, format, 1).layout.height == 1;
  return single_rows || arithmetic == Arithmetic::kInt8 ? 2 : 4;
}

template <Arithmetic kArithmetic, TileFormat kFormat, int... kBatches>
constexpr ProductKernels MakeProductKernels(
    std::integer_sequence<int, kBatches...> /*batches*/) {
  ProductKernels kernels;
  if constexpr (HasFormat(TypeOf(kArithmetic), kFormat)) {
    kernels.max_batch = sizeof...(kBatches);
    kernels.by_batch = {
        &Product<kArithmetic, uint16_t, kFormat, kBatches + 1>::Run...};
    kernels.large = &Product<kArithmetic, uint32_t, kFormat, 1>::Run;
    kernels.group_cols = ShapeOf(kArithmetic, kFormat, 1).group_cols();
  }
  return kernels;
}

template <Arithmetic kArithmetic, typename Weight, int... kFormats>
constexpr ProductTable MakeProductTable(
    std::integer_sequence<int, kFormats...> /*formats*/) {
  using Isa =
      std::conditional_t<kArithmetic == Arithmetic::kInt8Dot, NeonDot, Neon>;
  return {MakeProductKernels<kArithmetic, static_cast<TileFormat>(kFormats)>(
              std::make_integer_sequence<int, MaxBatch(kArithmetic,
                                                       static_cast<TileFormat>(
                                                           kFormats))>())...,
          MakeTwoFourKernels<Isa, Weight>(), MakeWindowKernels<Isa, Weight>()};
}

template <Arithmetic kArithmetic, typename Weight>
constexpr ProductTable MakeProductTable() {
  static_assert(static_cast<int>(TileFormat::k2of4) == kTileFormats - 2);
  return MakeProductTable<kArithmetic, Weight>(
      std::make_integer_sequence<int, kTileFormats - 2>());
}

}  // namespace sparse_matmul::internal::neon

#endif  // NUMERICS_KERNELS_NEON_PRODUCT_TABLE_H_
