#if defined(__arm__) && defined(__ARM_FP)

#include "numerics/kernels/armv7/isa.h"
#include "numerics/kernels/generic/make_table.h"
#include "numerics/kernels/generic/panel_product.h"
#include "numerics/kernels/generic/product_table.h"

namespace sparse_matmul::internal {

const KernelTable& Armv7Kernels() {
  static constexpr KernelTable kTable = [] {
    KernelTable table = MakeKernelTable<Armv7>(MakeProductTables<Armv7>());
    UsePanels<Armv7, float>(table);
    UsePanels<Armv7, int16_t>(table);
    return table;
  }();
  return kTable;
}

}  // namespace sparse_matmul::internal

#endif  // defined(__arm__) && defined(__ARM_FP)
