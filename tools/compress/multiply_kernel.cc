// Compiled once for each ISA, under the rules of numerics/dense/kernels.

#include "tools/compress/multiply_kernel.h"

#include "numerics/dense/kernels/in_order.h"

namespace sparse_matmul::internal::dense::SM_DENSE_ISA {

void MultiplyRows(const Product<double>& product) {
  MultiplyInOrder</*kFused=*/false>(product, /*add=*/false);
}

}  // namespace sparse_matmul::internal::dense::SM_DENSE_ISA
