// Elementwise work on several rows, in one loop where they lie end to end.

#ifndef LAYERS_MODEL_RUN_ROWS_H_
#define LAYERS_MODEL_RUN_ROWS_H_

#include <cstddef>

#include "layers/model/ops/unary.h"
#include "numerics/kernels/kernel_table.h"

namespace sparse_matmul::internal {

inline void MapRows(const KernelTable& kernels, const Unary& unary,
                    const float* in, ptrdiff_t in_stride, Extent extent,
                    float* out) {
  const UnaryKernel kernel = kernels.unary[static_cast<int>(unary.function)];
  if (in_stride == extent.count && extent.stride == extent.count)
    extent = {extent.count * extent.rows};
  for (ptrdiff_t row = 0; row < extent.rows; ++row) {
    kernel(in + row * in_stride, extent.count, unary.alpha, unary.beta,
           out + row * extent.stride);
  }
}

inline void CombineRows(BinaryKernel kernel, BinaryOperand a, BinaryOperand b,
                        Extent extent, float* out) {
  const auto joins = [&](BinaryOperand x) {
    return x.stride == 0
               ? x.lone
               : x.stride == extent.count && (!x.lone || extent.count == 1);
  };
  if (extent.rows > 1 && extent.stride == extent.count && joins(a) &&
      joins(b)) {
    a.lone = a.stride == 0;
    b.lone = b.stride == 0;
    extent = {extent.count * extent.rows};
  }
  kernel(a, b, extent, out);
}

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_RUN_ROWS_H_
