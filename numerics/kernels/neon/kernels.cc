#ifdef __aarch64__

#include "numerics/kernels/generic/make_table.h"
#include "numerics/kernels/neon/cell_loop.h"
#include "numerics/kernels/neon/isa.h"
#include "numerics/kernels/neon/product_table.h"
#include "numerics/kernels/neon/row_loop.h"

namespace sparse_matmul::internal {

const KernelTable& NeonKernels() {
  using neon::Arithmetic;
  static constexpr KernelTable kTable = [] {
    KernelTable table = MakeKernelTable<Neon>(
        {neon::MakeProductTable<Arithmetic::kFloat32, float>(),
         neon::MakeProductTable<Arithmetic::kBfloat16,
                                csrblocksparse::bfloat16>(),
         neon::MakeProductTable<Arithmetic::kFloat16, csrblocksparse::fp16>(),
         neon::MakeProductTable<Arithmetic::kFixed16, int16_t>(),
         neon::MakeProductTable<Arithmetic::kInt8, int8_t>()});
    table.panel_costs = kNeonPanelCosts;
    return table;
  }();
  return kTable;
}

// The same, with int8 and int8x16 products by the dot-product extension.
const KernelTable& NeonDotKernels() {
  static const KernelTable kTable = [] {
    KernelTable table = NeonKernels();
    table.name = "neon_dot";
    table.products[static_cast<int>(ElementType::kInt8)] =
        neon::MakeProductTable<neon::Arithmetic::kInt8Dot, int8_t>();
    table.products[static_cast<int>(ElementType::kInt8x16)] =
        neon::MakeProductTable<neon::Arithmetic::kInt8x16Dot, NarrowFixed16>();
    table.panel_costs = kNeonDotPanelCosts;
    table.int8x16_offset = -128;  // It makes the low byte signed.
    return table;
  }();
  return kTable;
}

}  // namespace sparse_matmul::internal

#endif  // __aarch64__
