#include "sparse_matmul/numerics/cuda_nm_matrix.h"

#include <utility>

#include "numerics/cuda/gpu.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul {

absl::StatusOr<CudaNmMatrix> CudaNmMatrix::Create(const CudaNmWeights& weights,
                                                  int largest_batch) {
  SM_ASSIGN_OR_RETURN(internal::Gpu* const gpu, internal::OpenGpu());
  CudaNmMatrix matrix;
  SM_ASSIGN_OR_RETURN(matrix.matrix_, gpu->Upload(weights, largest_batch));
  matrix.type_ = weights.type;
  matrix.rows_ = weights.rows;
  matrix.cols_ = weights.cols;
  return matrix;
}

absl::Status CudaNmMatrix::Multiply(const CudaNmProduct& product,
                                    CudaStream stream) const {
  if (!matrix_)
    return absl::FailedPreconditionError("The matrix was moved from");
  return matrix_->Multiply(product, stream);
}

}  // namespace sparse_matmul
