#include "absl/strings/str_cat.h"
#include "numerics/cuda/runtime_calls.h"

namespace sparse_matmul::internal::cuda {
namespace {

absl::StatusCode CodeOf(cudaError_t error) {
  switch (error) {
    case cudaErrorMemoryAllocation:
      return absl::StatusCode::kResourceExhausted;
    case cudaErrorNoDevice:
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
    case cudaErrorSystemDriverMismatch:
    case cudaErrorDevicesUnavailable:
      return absl::StatusCode::kUnavailable;
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
      return absl::StatusCode::kFailedPrecondition;
    default:
      return absl::StatusCode::kInternal;
  }
}

}  // namespace

absl::Status ToStatus(cudaError_t error, const char* action) {
  if (error == cudaSuccess) return absl::OkStatus();
  // It is reported here, so the app's next check must not find it too.
  cudaGetLastError();
  return {CodeOf(error), absl::StrCat("CUDA could not ", action, ": ",
                                      cudaGetErrorString(error), " (",
                                      cudaGetErrorName(error), ")")};
}

}  // namespace sparse_matmul::internal::cuda
