#include "numerics/kernels/generic/prelude.h"

#ifdef __x86_64__

#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma,f16c"))), \
                             apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2,fma,f16c")
#endif

#include "numerics/kernels/avx2/isa.h"
#include "numerics/kernels/generic/make_table.h"
#include "numerics/kernels/generic/panel_product.h"
#include "numerics/kernels/generic/product_table.h"

namespace sparse_matmul::internal {

const KernelTable& Avx2Kernels() {
  static constexpr KernelTable kTable = [] {
    KernelTable table = MakeKernelTable<Avx2>(MakeProductTables<Avx2>());
    UsePanels<Avx2, float>(table);
    UsePanels<Avx2, int16_t>(table);
    table.fused_cells[static_cast<int>(ElementType::kInt8)] =
        MakeFusedCellKernels<Avx2, int8_t>();
    table.fused_cells[static_cast<int>(ElementType::kInt8x16)] =
        MakeFusedCellKernels<Avx2, NarrowFixed16>();
    return table;
  }();
  return kTable;
}

}  // namespace sparse_matmul::internal

#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

#endif  // __x86_64__
