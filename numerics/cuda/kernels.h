// The compiled kernels.

#ifndef NUMERICS_CUDA_KERNELS_H_
#define NUMERICS_CUDA_KERNELS_H_

#include "numerics/cuda/launch.h"

namespace sparse_matmul::internal::cuda {

using Kernel = void (*)(KernelArguments);

// `shape` is an index of kBlockShapes.
Kernel KernelFor(DType type, int shape);

}  // namespace sparse_matmul::internal::cuda

#endif  // NUMERICS_CUDA_KERNELS_H_
