#ifdef __wasm_simd128__

#include "numerics/kernels/generic/make_table.h"
#include "numerics/kernels/generic/product_table.h"
#include "numerics/kernels/simd128/isa.h"

namespace sparse_matmul::internal {

const KernelTable& Simd128Kernels() {
  static constexpr KernelTable kTable =
      MakeKernelTable<Simd128>(MakeProductTables<Simd128>());
  return kTable;
}

}  // namespace sparse_matmul::internal

#endif  // __wasm_simd128__
