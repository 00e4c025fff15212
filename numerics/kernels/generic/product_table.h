// Chooses which product kernels are worth their size, and instantiates them.

#ifndef NUMERICS_KERNELS_GENERIC_PRODUCT_TABLE_H_
#define NUMERICS_KERNELS_GENERIC_PRODUCT_TABLE_H_

#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/product.h"
#include "numerics/kernels/generic/two_four.h"
#include "numerics/kernels/generic/windows.h"

namespace sparse_matmul::internal {

// Kernels for batches are most of the library. Full ones go to the formats that
// hold nearly all the weights of trained models.
template <typename Loop>
constexpr int MaxBatch(ElementType weights, TileFormat format) {
  const bool common = format == TileFormat::k64x4 ||
                      format == TileFormat::k16x4 ||
                      format == TileFormat::k8x4 || format == TileFormat::k4x4;
  const bool half =
      weights == ElementType::kBfloat16 || weights == ElementType::kFloat16;
  // Scattered rows spend their time on inputs, which columns do not share.
  const bool scattered =
      format == TileFormat::k1x4 || format == TileFormat::k1x1;
  const int batch = scattered ? 2 : common && !half ? kMaxBatch : 3;
  // Sixteen wide sums of a panel already fill both multipliers.
  const bool full =
      format == TileFormat::k64x4 &&
      sizeof(typename Loop::Floats) > kWordsInVector * sizeof(float);
  return std::min(batch, full ? 4 : Loop::kMaxBatch);
}

template <typename Isa, typename Weight, TileFormat kFormat, typename Loop,
          int... kBatches>
constexpr std::array<ProductKernel, kMaxBatch> MakeBatchKernels(
    std::integer_sequence<int, kBatches...> /*batches*/) {
  return {&Product<Isa, Weight, uint16_t, kFormat, kBatches + 1, Loop>::Run...};
}

// All but the kernel for large matrices.
template <typename Isa, typename Weight, TileFormat kFormat,
          typename Loop = Isa>
constexpr ProductKernels MakeSmallKernels() {
  constexpr int kBatches = MaxBatch<Loop>(TypeOfWeight<Weight>(), kFormat);
  return {kBatches,
          MakeBatchKernels<Isa, Weight, kFormat, Loop>(
              std::make_integer_sequence<int, kBatches>()),
          nullptr, std::is_same_v<Weight, int8_t> && Loop::kInt8PairsSaturate};
}

// Other tiles spend their time on inputs, and gain nothing from narrow weights.
constexpr bool SuitsInt8x16(TileFormat format) {
  const TileLayout layout = LayoutOf(format, ElementType::kInt8x16);
  return layout.width == 4 && layout.height > 1;
}

template <typename Isa, typename Weight, TileFormat kFormat>
constexpr ProductKernels MakeProductKernels() {
  constexpr ElementType kType = TypeOfWeight<Weight>();
  // ISAs with few registers also widen slowly, so their packer does that.
  constexpr bool kWanted =
      kFewRegisters<Isa>
          ? HasFormat(kType, kFormat) && kFormat != TileFormat::k64x4 &&
                kType != ElementType::kInt8x16 && kType != ElementType::kFloat16
      : kType == ElementType::kInt8x16 ? SuitsInt8x16(kFormat)
                                       : HasFormat(kType, kFormat);
  if constexpr (kWanted && kFormat == TileFormat::k2of4) {
    return MakeTwoFourKernels<Isa, Weight>();
  } else if constexpr (kWanted && kFormat == TileFormat::kWindow) {
    return MakeWindowKernels<Isa, Weight>();
  } else if constexpr (kWanted && kFormat != TileFormat::kWideWindow) {
    ProductKernels kernels = MakeSmallKernels<Isa, Weight, kFormat>();
    kernels.large = &Product<Isa, Weight, uint32_t, kFormat, 1>::Run;
    return kernels;
  } else {
    return {};
  }
}

template <typename Isa, typename Weight, int... kFormats>
constexpr ProductTable MakeProductTable(
    std::integer_sequence<int, kFormats...> /*formats*/) {
  return {
      MakeProductKernels<Isa, Weight, static_cast<TileFormat>(kFormats)>()...};
}

template <typename Isa>
constexpr ProductTables MakeProductTables() {
  constexpr auto kFormats = std::make_integer_sequence<int, kTileFormats>();
  return {MakeProductTable<Isa, float>(kFormats),
          MakeProductTable<Isa, csrblocksparse::bfloat16>(kFormats),
          MakeProductTable<Isa, csrblocksparse::fp16>(kFormats),
          MakeProductTable<Isa, int16_t>(kFormats),
          MakeProductTable<Isa, int8_t>(kFormats),
          MakeProductTable<Isa, NarrowFixed16>(kFormats)};
}

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_GENERIC_PRODUCT_TABLE_H_
