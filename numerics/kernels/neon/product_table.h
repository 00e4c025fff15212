// Chooses which product kernels are worth their size, and instantiates them.

#ifndef NUMERICS_KERNELS_NEON_PRODUCT_TABLE_H_
#define NUMERICS_KERNELS_NEON_PRODUCT_TABLE_H_

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/two_four.h"
#include "numerics/kernels/neon/isa.h"
#include "numerics/kernels/neon/product.h"
#include "numerics/kernels/neon/program.h"

namespace sparse_matmul::internal::neon {

// The primitives of 2:4 tiles, with the dot-product extension.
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

// In int8x16, small tiles would lose more on splitting their inputs than they
// gain. Picking floats by their bytes would take longer than gathering them.
constexpr bool HasKernels(Arithmetic arithmetic, TileFormat format) {
  if (format == TileFormat::kWideWindow) return false;
  const Shape shape = ShapeOf(arithmetic, format, 1);
  if (shape.is_int8x16())
    return shape.layout.width == 4 && shape.layout.height >= 8;
  return HasFormat(TypeOf(arithmetic), format) &&
         !(shape.windows && shape.is_float());
}

// The sums of five columns would leave no registers for a panel's operands.
// Columns gain little from company where they spend their time on inputs, as in
// single rows, windows and int8x16, or on multiplying, as int8 does without dot
// products.
constexpr int MaxBatch(Arithmetic arithmetic, TileFormat format) {
  const Shape shape = ShapeOf(arithmetic, format, 1);
  const bool on_inputs =
      shape.layout.height == 1 || shape.windows || shape.is_int8x16();
  return on_inputs || arithmetic == Arithmetic::kInt8 ? 2 : 4;
}

template <Arithmetic kArithmetic, TileFormat kFormat, int... kBatches>
constexpr ProductKernels MakeBatchKernels(
    std::integer_sequence<int, kBatches...> /*batches*/) {
  ProductKernels kernels;
  kernels.max_batch = sizeof...(kBatches);
  kernels.by_batch = {
      &Product<kArithmetic, uint16_t, kFormat, kBatches + 1>::Run...};
  kernels.large = &Product<kArithmetic, uint32_t, kFormat, 1>::Run;
  kernels.group_cols = ShapeOf(kArithmetic, kFormat, 1).group_cols();
  return kernels;
}

template <Arithmetic kArithmetic, typename Weight, TileFormat kFormat>
constexpr ProductKernels MakeProductKernels() {
  if constexpr (!HasKernels(kArithmetic, kFormat)) {
    return {};
  } else if constexpr (kFormat == TileFormat::k2of4) {
    return MakeTwoFourKernels<
        std::conditional_t<IsDot(kArithmetic), NeonDot, Neon>, Weight>();
  } else {
    return MakeBatchKernels<kArithmetic, kFormat>(
        std::make_integer_sequence<int, MaxBatch(kArithmetic, kFormat)>());
  }
}

template <Arithmetic kArithmetic, typename Weight, int... kFormats>
constexpr ProductTable MakeProductTable(
    std::integer_sequence<int, kFormats...> /*formats*/) {
  return {MakeProductKernels<kArithmetic, Weight,
                             static_cast<TileFormat>(kFormats)>()...};
}

template <Arithmetic kArithmetic, typename Weight>
constexpr ProductTable MakeProductTable() {
  return MakeProductTable<kArithmetic, Weight>(
      std::make_integer_sequence<int, kTileFormats>());
}

}  // namespace sparse_matmul::internal::neon

#endif  // NUMERICS_KERNELS_NEON_PRODUCT_TABLE_H_
