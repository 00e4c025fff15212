// Holds callers to the rules of cuda_nm_matrix.h. A kernel that is given bad
// metadata or a misaligned pointer would ruin the whole process's CUDA context.

#ifndef NUMERICS_CUDA_CHECKS_H_
#define NUMERICS_CUDA_CHECKS_H_

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "sparse_matmul/numerics/cuda_nm_matrix.h"

namespace sparse_matmul::internal::cuda {

// For rows, columns and the batch. Kernels count each of them in an int.
inline constexpr int kMaxSize = 1 << 28;

// What remains to know of weights once they are uploaded.
struct MatrixShape {
  DType type;
  int rows;
  int cols;
};

absl::Status CheckWeights(const CudaNmWeights& weights);

// Returns `product` with its default strides filled in.
absl::StatusOr<CudaNmProduct> CheckProduct(const MatrixShape& matrix,
                                           CudaNmProduct product);

}  // namespace sparse_matmul::internal::cuda

#endif  // NUMERICS_CUDA_CHECKS_H_
