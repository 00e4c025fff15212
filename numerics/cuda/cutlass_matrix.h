// Large products on sm_90. There mma.sp reaches only part of the tensor cores'
// rate, and the rest needs wgmma, which CUTLASS's sparse GEMM uses.

#ifndef NUMERICS_CUDA_CUTLASS_MATRIX_H_
#define NUMERICS_CUDA_CUTLASS_MATRIX_H_

#include <memory>

#include "absl/status/statusor.h"
#include "numerics/cuda/gpu.h"
#include "numerics/cuda/packed_matrix.h"

namespace sparse_matmul::internal::cuda {

// Returns `matrix`, which holds `weights` on `device`, if no batch of up to
// `largest_batch` would suit CUTLASS. Otherwise returns a matrix that has a
// second copy of them for CUTLASS, and leaves other products to `matrix`.
absl::StatusOr<std::shared_ptr<const GpuMatrix>> WithCutlass(
    std::shared_ptr<const PackedMatrix> matrix, int device,
    const CudaNmWeights& weights, int largest_batch);

}  // namespace sparse_matmul::internal::cuda

#endif  // NUMERICS_CUDA_CUTLASS_MATRIX_H_
