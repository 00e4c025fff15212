// A matrix that the kernels of kernel/product.h multiply, on any implementation
// of Gpu.

#ifndef NUMERICS_CUDA_PACKED_MATRIX_H_
#define NUMERICS_CUDA_PACKED_MATRIX_H_

#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "numerics/cuda/checks.h"
#include "numerics/cuda/gpu.h"
#include "numerics/cuda/launch.h"

namespace sparse_matmul::internal::cuda {

class PackedMatrix final : public GpuMatrix {
 public:
  // Checks `weights`, and waits until they are on `gpu`.
  static absl::StatusOr<std::shared_ptr<const PackedMatrix>> Upload(
      Gpu& gpu, const GpuTraits& traits, const CudaNmWeights& weights);

  Gpu& gpu() const override { return gpu_; }
  absl::Status Multiply(const CudaNmProduct& product,
                        CudaStream stream) const override;

  const MatrixShape& shape() const { return shape_; }
  const GpuTraits& traits() const { return traits_; }

  // On the device, with defaults filled in, and padded to whole slabs.
  const float* bias() const;
  const float* row_scales() const;

 private:
  PackedMatrix(Gpu& gpu, const GpuTraits& traits, const CudaNmWeights& weights);

  absl::Status SendSlabs(const CudaNmWeights& weights, const GpuStream& stream);
  absl::Status SendRowFloats(const CudaNmWeights& weights,
                             const GpuStream& stream);

  Gpu& gpu_;
  GpuTraits traits_;
  MatrixShape shape_;
  int padded_rows_;
  GpuBuffer slabs_;
  // The bias, and then the scales.
  GpuBuffer row_floats_;
};

}  // namespace sparse_matmul::internal::cuda

#endif  // NUMERICS_CUDA_PACKED_MATRIX_H_
