#include "numerics/cuda/packed_matrix.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "numerics/cuda/layout.h"
#include "numerics/cuda/pack.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal::cuda {
namespace {

// Packed at a time, so that the host never holds a second copy of the weights.
constexpr int64_t kSlabsInPiece = 256;

Address AddressOf(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

}  // namespace

PackedMatrix::PackedMatrix(Gpu& gpu, const GpuTraits& traits,
                           const CudaNmWeights& weights)
    : gpu_(gpu),
      traits_(traits),
      shape_{weights.type, weights.rows, weights.cols},
      padded_rows_(DivideRoundingUp(weights.rows, kSlabRows) * kSlabRows) {}

absl::StatusOr<std::shared_ptr<const PackedMatrix>> PackedMatrix::Upload(
    Gpu& gpu, const GpuTraits& traits, const CudaNmWeights& weights) {
  SM_RETURN_IF_ERROR(CheckWeights(weights));
  std::shared_ptr<PackedMatrix> matrix(new PackedMatrix(gpu, traits, weights));
  GpuStream stream;
  SM_RETURN_IF_ERROR(stream.Open(gpu));
  SM_RETURN_IF_ERROR(matrix->SendSlabs(weights, stream));
  SM_RETURN_IF_ERROR(matrix->SendRowFloats(weights, stream));
  return matrix;
}

absl::Status PackedMatrix::SendSlabs(const CudaNmWeights& weights,
                                     const GpuStream& stream) {
  const int64_t slab_bytes = SlabBytes(shape_.type);
  const int64_t slabs =
      int64_t{padded_rows_ / kSlabRows} * SlabsDeep(shape_.type, shape_.cols);
  absl::Status status =
      slabs_.Allocate(gpu_, Memory::kDevice, slabs * slab_bytes);
  std::vector<uint8_t> piece(std::min(slabs, kSlabsInPiece) * slab_bytes);
  for (int64_t first = 0; first < slabs && status.ok();
       first += kSlabsInPiece) {
    const int64_t count = std::min(slabs - first, kSlabsInPiece);
    for (int64_t i = 0; i < count; ++i) {
      PackSlab(weights, first + i, &piece[i * slab_bytes]);
    }
    status = stream.Finish(gpu_.CopyToDevice(slabs_.data() + first * slab_bytes,
                                             piece.data(), count * slab_bytes,
                                             stream.get()));
  }
  return status;
}

absl::Status PackedMatrix::SendRowFloats(const CudaNmWeights& weights,
                                         const GpuStream& stream) {
  const size_t bytes = 2 * sizeof(float) * padded_rows_;
  SM_RETURN_IF_ERROR(row_floats_.Allocate(gpu_, Memory::kDevice, bytes));
  std::vector<float> floats(padded_rows_, 0.0F);
  floats.resize(2 * floats.size(), 1.0F);
  if (weights.bias != nullptr) {
    std::copy_n(weights.bias, weights.rows, floats.begin());
  }
  if (weights.row_scales != nullptr) {
    std::copy_n(weights.row_scales, weights.rows,
                floats.begin() + padded_rows_);
  }
  return stream.Finish(gpu_.CopyToDevice(row_floats_.data(), floats.data(),
                                         bytes, stream.get()));
}

const float* PackedMatrix::bias() const {
  return reinterpret_cast<const float*>(row_floats_.data());
}

const float* PackedMatrix::row_scales() const { return bias() + padded_rows_; }

absl::Status PackedMatrix::Multiply(const CudaNmProduct& product,
                                    CudaStream stream) const {
  const absl::StatusOr<CudaNmProduct> checked = CheckProduct(shape_, product);
  if (!checked.ok() || product.batch == 0) return checked.status();

  const int slabs_deep = SlabsDeep(shape_.type, shape_.cols);
  const LaunchPlan plan =
      PlanLaunch(traits_, shape_.rows, slabs_deep, product.batch);
  if (plan.blocks > std::numeric_limits<int32_t>::max()) {
    return absl::InvalidArgumentError("the output is too large for one grid");
  }
  KernelArguments arguments = {};
  arguments.slabs = AddressOf(slabs_.data());
  arguments.bias = AddressOf(bias());
  arguments.row_scales = AddressOf(row_scales());
  arguments.column_scales = AddressOf(product.column_scales);
  arguments.input = AddressOf(product.input);
  arguments.output = AddressOf(product.output);
  // A lone column's stride must not cost it the aligned path.
  if (product.batch > 1) {
    arguments.input_pitch = checked->input_stride * ElementBytes(shape_.type);
    arguments.output_pitch =
        checked->output_stride * DTypeSize(product.output_type);
  }
  arguments.depth = shape_.cols * ElementBytes(shape_.type);
  arguments.slabs_deep = slabs_deep;
  arguments.rows = shape_.rows;
  arguments.batch = product.batch;
  arguments.split = plan.split;
  arguments.output_type = product.output_type;
  arguments.relu = product.relu;
  return gpu_.Launch({shape_.type, plan, arguments}, stream);
}

}  // namespace sparse_matmul::internal::cuda
