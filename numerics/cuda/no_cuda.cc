// Stands in for the CUDA runtime in a build without SPARSE_MATMUL_CUDA.

#include "numerics/cuda/gpu.h"

namespace sparse_matmul::internal {

absl::StatusOr<Gpu*> OpenCudaGpu() {
  return absl::UnimplementedError(
      "this build of sparse_matmul has no CUDA support; build it with "
      "-DSPARSE_MATMUL_CUDA=ON");
}

}  // namespace sparse_matmul::internal
