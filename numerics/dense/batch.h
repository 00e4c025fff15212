// Runs a batch of matrix products, on as many threads as it is worth.

#ifndef NUMERICS_DENSE_BATCH_H_
#define NUMERICS_DENSE_BATCH_H_

#include "absl/status/status.h"
#include "numerics/dense/shapes.h"
#include "sparse_matmul/matmul.h"
#include "sparse_matmul/numerics/tensor.h"

namespace sparse_matmul::internal::dense {

// The arrays have `shapes` and one floating-point type, and `out` is not empty
// and overlaps nothing. Fails only if there is no active ISA.
absl::Status MultiplyBatch(const Shapes& shapes, const TensorView& x,
                           const TensorView& y, const MutableTensorView& out,
                           const MatMulOptions& options);

}  // namespace sparse_matmul::internal::dense

#endif  // NUMERICS_DENSE_BATCH_H_
