// The one dense kernel that the pruner needs, for each ISA. It compiles in a
// sixth of the time that all of MatMul's take.

#ifndef TOOLS_COMPRESS_MULTIPLY_KERNEL_H_
#define TOOLS_COMPRESS_MULTIPLY_KERNEL_H_

#include "numerics/dense/kernels/table.h"

namespace sparse_matmul::internal::dense {

// Each requires that `out` has contiguous rows.
namespace pruner_baseline {
void MultiplyRows(const Product<double>& product);
}  // namespace pruner_baseline
namespace pruner_avx2 {
void MultiplyRows(const Product<double>& product);
}  // namespace pruner_avx2
namespace pruner_avx512 {
void MultiplyRows(const Product<double>& product);
}  // namespace pruner_avx512

}  // namespace sparse_matmul::internal::dense

#endif  // TOOLS_COMPRESS_MULTIPLY_KERNEL_H_
