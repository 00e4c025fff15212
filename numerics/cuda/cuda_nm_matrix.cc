#include "sparse_matmul/numerics/cuda_nm_matrix.h"

#include <utility>

#include "numerics/cuda/gpu.h"

namespace sparse_matmul {

absl::StatusOr<CudaNmMatrix> CudaNmMatrix::Create(const CudaNmWeights& weights,
                                                  int largest_batch) {
  const absl::StatusOr<internal::Gpu*> gpu = internal::OpenGpu();
  if (!gpu.ok()) return gpu.status();
  auto uploaded = (*gpu)->Upload(weights, largest_batch);
  if (!uploaded.ok()) return uploaded.status();
  CudaNmMatrix matrix;
  matrix.matrix_ = *std::move(uploaded);
  matrix.type_ = weights.type;
  matrix.rows_ = weights.rows;
  matrix.cols_ = weights.cols;
  return matrix;
}

absl::Status CudaNmMatrix::Multiply(const CudaNmProduct& product,
                                    CudaStream stream) const {
  return matrix_->Multiply(product, stream);
}

}  // namespace sparse_matmul
