// Turns the AVX2 table into the AVX-512 one. Only the kernels whose vectors
// pair up are replaced. The layout of tiles is the same, and wide windows are
// added.

#ifndef NUMERICS_KERNELS_AVX512_WIDE_PRODUCTS_H_
#define NUMERICS_KERNELS_AVX512_WIDE_PRODUCTS_H_

#include "numerics/kernels/avx2/isa.h"
#include "numerics/kernels/avx512/isa.h"
#include "numerics/kernels/generic/make_table.h"
#include "numerics/kernels/generic/panel_product.h"
#include "numerics/kernels/generic/prelude.h"
#include "numerics/kernels/generic/product_table.h"

namespace sparse_matmul::internal {

template <typename Build, typename Weight, TileFormat kFormat>
void UseWideProduct(ProductTable& products) {
  using Isa = Avx2Primitives<Build>;
  using Loop = Avx512Loop<Build>;
  ProductKernels& kernels = products[static_cast<int>(kFormat)];
  kernels = MakeSmallKernels<Isa, Weight, kFormat, Loop>();
  // AVX2's would add floats in another order, and saturate on weights that were
  // packed for VNNI.
  kernels.large = &Product<Isa, Weight, uint32_t, kFormat, 1, Loop>::Run;
}

// Only for one column. The others stay as they are, and give the same bits.
template <typename Build, typename Weight>
void UseWideTwoFour(ProductTable& products) {
  products[static_cast<int>(TileFormat::k2of4)].by_batch[0] =
      &TwoFourProduct<Avx2Primitives<Build>, Weight, uint16_t, 1,
                      Avx512Loop<Build>>::Run;
}

// Those of int8 need VBMI.
template <typename Build, typename Weight>
void UseWideWindows(KernelTable& table) {
  table.products[static_cast<int>(TypeOfWeight<Weight>())]
                [static_cast<int>(TileFormat::kWideWindow)] =
      MakeWindowKernels<Avx512Loop<Build>, Weight>();
}

template <typename Build, typename Weight>
void UseWideProducts(KernelTable& table) {
  constexpr ElementType kType = TypeOfWeight<Weight>();
  ProductTable& products = table.products[static_cast<int>(kType)];
  UseWideProduct<Build, Weight, TileFormat::k64x4>(products);
  UseWideProduct<Build, Weight, TileFormat::k32x4>(products);
  UseWideProduct<Build, Weight, TileFormat::k16x4>(products);
  UseWideProduct<Build, Weight, TileFormat::k8x4>(products);
  // Sixteen rows of these would take their inputs from four places.
  if constexpr (kType != ElementType::kInt8)
    UseWideProduct<Build, Weight, TileFormat::k4x4>(products);
  if constexpr (!IsInteger(kType))
    UseWideProduct<Build, Weight, TileFormat::k1x16>(products);
  if constexpr (kType != ElementType::kInt8x16)
    UseWideTwoFour<Build, Weight>(products);
  if constexpr (!IsByte(kType)) UseWideWindows<Build, Weight>(table);
  table.wide_cells[static_cast<int>(kType)] =
      MakeFusedCellKernels<Avx512Loop<Build>, Weight>();
}

template <typename Build>
KernelTable WithWideFloats(KernelTable table) {
  table.name = "avx512";
  table.wide_panels = true;
  UseWideProducts<Build, float>(table);
  UseWideProducts<Build, csrblocksparse::bfloat16>(table);
  UseWideProducts<Build, csrblocksparse::fp16>(table);
  using Isa = Avx512Loop<Build>;
  UsePanels<Isa, float>(table);
  table.unary =
      MakeUnaryTable<Isa>(std::make_integer_sequence<int, kUnaryFunctions>());
  table.binary =
      MakeBinaryTable<Isa>(std::make_integer_sequence<int, kBinaryFunctions>());
  table.copy = &Elementwise<Isa>::Copy;
  table.where = &Elementwise<Isa>::Where;
  table.cells = MakeCellKernels<Isa, false>();
  table.fma_cells = MakeCellKernels<Isa, true>();
  table.add_columns = &Elementwise<Isa>::AddColumns;
  table.contract = &SmallProducts<Isa>::Contract;
  table.depthwise = &SmallProducts<Isa>::Depthwise;
  table.max_magnitude = &Scaling<Isa>::MaxMagnitude;
  table.even_out = &Scaling<Isa>::EvenOut;
  table.quantize = &Scaling<Isa>::Quantize;
  table.quantize_bytes = &Scaling<Isa>::QuantizeBytes;
  table.dot = &SmallProducts<Isa>::Dot;
  table.is_finite = &Scaling<Isa>::IsFinite;
  table.stack = StackLoop<Isa>::kKernels;
  table.small_cells = {table.small_cells[0], MakeSmallCell<Isa, 1>(),
                       MakeSmallCell<Isa, 2>(), MakeSmallCell<Isa, 3>()};
  return table;
}

template <typename Build>
KernelTable WithWideIntegers(KernelTable table,
                             [[maybe_unused]] bool has_vbmi = false) {
  UsePanels<Avx512Loop<Build>, int16_t>(table);
  if constexpr (Build::kVnni) {
    UsePanels<Avx512Loop<Build>, int8_t>(table);
    if (has_vbmi) UseWideWindows<Build, int8_t>(table);
  }
  UseWideProducts<Build, int16_t>(table);
  UseWideProducts<Build, int8_t>(table);
  UseWideProducts<Build, NarrowFixed16>(table);
  return table;
}

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_KERNELS_AVX512_WIDE_PRODUCTS_H_
