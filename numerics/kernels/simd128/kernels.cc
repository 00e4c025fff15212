#ifdef __wasm_simd128__

#include "numerics/kernels/generic/make_table.h"
#include "numerics/kernels/generic/panel_product.h"
#include "numerics/kernels/generic/product_table.h"
#include "numerics/kernels/simd128/isa.h"

namespace sparse_matmul::internal {

const KernelTable& Simd128Kernels() {
  static constexpr KernelTable kTable = [] {
    KernelTable table = MakeKernelTable<Simd128>(MakeProductTables<Simd128>());
    UsePanels<Simd128, float>(table);
    UsePanels<Simd128, int16_t>(table);
    return table;
  }();
  return kTable;
}

}  // namespace sparse_matmul::internal

#endif  // __wasm_simd128__
