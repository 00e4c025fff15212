#ifdef __aarch64__

#include "numerics/kernels/generic/make_table.h"
#include "numerics/kernels/neon/cell_loop.h"
#include "numerics/kernels/neon/isa.h"
#include "numerics/kernels/neon/product_table.h"

namespace sparse_matmul::internal {

const KernelTable& NeonKernels() {
  using neon::Arithmetic;
  static constexpr KernelTable kTable =
      MakeKernelTable<Neon>({neon::MakeProductTable<Arithmetic::kFloat32>(),
                             neon::MakeProductTable<Arithmetic::kBfloat16>(),
                             neon::MakeProductTable<Arithmetic::kFloat16>(),
                             neon::MakeProductTable<Arithmetic::kFixed16>(),
                             neon::MakeProductTable<Arithmetic::kInt8>()});
  return kTable;
}

// The same, with int8 products by the dot-product extension.
const KernelTable& NeonDotKernels() {
  static const KernelTable kTable = [] {
    KernelTable table = NeonKernels();
    table.name = "neon_dot";
    table.products[static_cast<int>(ElementType::kInt8)] =
        neon::MakeProductTable<neon::Arithmetic::kInt8Dot>();
    return table;
  }();
  return kTable;
}

}  // namespace sparse_matmul::internal

#endif  // __aarch64__
