// Products of a matrix on the GPU with arrays in host memory.

#ifndef NUMERICS_CUDA_HOST_PRODUCT_H_
#define NUMERICS_CUDA_HOST_PRODUCT_H_

#include <cstddef>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "numerics/cuda/gpu.h"
#include "sparse_matmul/numerics/cuda_nm_matrix.h"

namespace sparse_matmul::internal {

// Owns a stream and staging buffers, so it serves one thread at a time. Several
// may share one matrix.
class HostProduct {
 public:
  // Keeps `matrix` alive, and stages up to `max_columns` columns at a time.
  static absl::StatusOr<std::unique_ptr<HostProduct>> Create(
      const CudaNmMatrix& matrix, int max_columns);

  // As `CudaNmMatrix::Multiply`, but the pointers are to host memory, with any
  // alignment, and it waits for the result. A batch of over `max_columns` takes
  // several trips. It allocates nothing. After an error, the output is
  // unspecified and no work is left in flight.
  absl::Status Multiply(const CudaNmProduct& product);

 private:
  HostProduct(CudaNmMatrix matrix, int max_columns);

  // Multiplies `count` columns, from `first`.
  absl::Status RoundTrip(const CudaNmProduct& product, int first, int count);

  CudaNmMatrix matrix_;
  int max_columns_;
  // Both buffers hold the input's columns, this many bytes apart, and right
  // after them their scales. The output starts at `output_offset_`.
  size_t input_pitch_;
  size_t output_offset_;
  GpuBuffer on_host_;
  GpuBuffer on_device_;
  GpuStream stream_;
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_CUDA_HOST_PRODUCT_H_
