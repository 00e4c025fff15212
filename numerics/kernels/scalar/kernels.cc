#define SPARSE_MATMUL_COMPACT_KERNELS 1

#include "numerics/kernels/generic/make_table.h"
#include "numerics/kernels/scalar/isa.h"
#include "numerics/kernels/scalar/product.h"

namespace sparse_matmul::internal {

const KernelTable& ScalarKernels() {
  static constexpr KernelTable kTable =
      MakeKernelTable<Scalar>(scalar::MakeProductTables());
  return kTable;
}

}  // namespace sparse_matmul::internal
