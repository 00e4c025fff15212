// What every user of the CUDA runtime needs. Only nvcc compiles this.

#ifndef NUMERICS_CUDA_RUNTIME_CALLS_H_
#define NUMERICS_CUDA_RUNTIME_CALLS_H_

#include "absl/status/status.h"

namespace sparse_matmul::internal::cuda {

// Turns the outcome of trying to `action` into a status, with the codes of
// `CudaNmMatrix::Create`.
absl::Status ToStatus(cudaError_t error, const char* action);

// Returns `call()`, made with `device` as the thread's current one.
template <typename Call>
cudaError_t OnDevice(int device, Call call) {
  int previous = 0;
  cudaError_t error = cudaGetDevice(&previous);
  if (error == cudaSuccess && previous != device) error = cudaSetDevice(device);
  if (error != cudaSuccess) return error;
  error = call();
  const cudaError_t restored =
      previous != device ? cudaSetDevice(previous) : cudaSuccess;
  return error != cudaSuccess ? error : restored;
}

}  // namespace sparse_matmul::internal::cuda

#endif  // NUMERICS_CUDA_RUNTIME_CALLS_H_
