#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "numerics/cuda/cutlass_gemm.h"
#include "numerics/cuda/cutlass_matrix.h"
#include "numerics/cuda/runtime_calls.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal::cuda {
namespace {

// What CUTLASS's copies need of every address and stride.
constexpr int kAlignment = 16;

bool IsAligned(const void* columns, int64_t stride, DType type) {
  return (reinterpret_cast<uintptr_t>(columns) | stride * DTypeSize(type)) %
             kAlignment ==
         0;
}

// Whether CUTLASS takes the matrix, and its tiles would fill half of the GPU.
bool IsLarge(const PackedMatrix& matrix, int batch) {
  const auto [type, rows, cols] = matrix.shape();
  return cols / 2 * ElementBytes(type) % kAlignment == 0 && cols >= 512 &&
         rows % 8 == 0 && rows >= kCutlassRows && batch >= kCutlassColumns &&
         DivideRoundingUp(int64_t{batch}, kCutlassColumns) *
                 DivideRoundingUp(rows, kCutlassRows) >=
             matrix.traits().multiprocessors / 2;
}

// Each GEMM is slow to compile, so the results are float32 or `Narrow`.
template <typename Input, typename Narrow>
class CutlassMatrix final : public GpuMatrix {
 public:
  static absl::StatusOr<std::shared_ptr<const GpuMatrix>> Upload(
      std::shared_ptr<const PackedMatrix> packed, int device,
      const CudaNmWeights& weights) {
    std::shared_ptr<CutlassMatrix> matrix(
        new CutlassMatrix(std::move(packed), device));
    const std::vector<uint16_t> metadata = ToFloat::ArrangeMetadata(weights);
    SM_RETURN_IF_ERROR(matrix->Send(
        weights.values, sizeof(Input) * weights.rows * (weights.cols / 2),
        matrix->values_));
    SM_RETURN_IF_ERROR(matrix->Send(metadata.data(),
                                    sizeof(uint16_t) * metadata.size(),
                                    matrix->metadata_));
    for (const auto load : {ToFloat::Load, ToNarrow::Load}) {
      SM_RETURN_IF_ERROR(
          ToStatus(OnDevice(device, load), "load CUTLASS's kernels"));
    }
    return matrix;
  }

  Gpu& gpu() const override { return packed_->gpu(); }

  absl::Status Multiply(const CudaNmProduct& product,
                        CudaStream stream) const override {
    SM_ASSIGN_OR_RETURN(const CudaNmProduct checked,
                        CheckProduct(packed_->shape(), product));
    if (!Suits(checked)) return packed_->Multiply(product, stream);

    const auto multiply = product.output_type == DType::kFloat32
                              ? ToFloat::Multiply
                              : ToNarrow::Multiply;
    cutlass::Status outcome = cutlass::Status::kSuccess;
    const cudaError_t error = OnDevice(device_, [&] {
      // CUTLASS would take an earlier error, long since handled, for its own.
      (void)cudaGetLastError();
      // This binds a context to a new thread, as CUTLASS's driver calls need.
      if (const cudaError_t bound = ToFloat::Load()) return bound;
      outcome = multiply(*packed_, device_, values_.data(), metadata_.data(),
                         checked, stream);
      return cudaGetLastError();
    });
    if (error != cudaSuccess || outcome == cutlass::Status::kSuccess) {
      return ToStatus(error, "launch a 2:4 product");
    }
    return absl::InternalError(
        absl::StrCat("CUTLASS could not launch a 2:4 product: ",
                     cutlassGetStatusString(outcome)));
  }

 private:
  using ToFloat = CutlassGemm<Input, float>;
  using ToNarrow = CutlassGemm<Input, Narrow>;

  CutlassMatrix(std::shared_ptr<const PackedMatrix> packed, int device)
      : packed_(std::move(packed)), device_(device) {}

  absl::Status Send(const void* data, size_t bytes, GpuBuffer& buffer) const {
    GpuStream stream;
    SM_RETURN_IF_ERROR(stream.Open(gpu()));
    SM_RETURN_IF_ERROR(buffer.Allocate(gpu(), Memory::kDevice, bytes));
    return stream.Finish(
        gpu().CopyToDevice(buffer.data(), data, bytes, stream.get()));
  }

  bool Suits(const CudaNmProduct& product) const {
    const DType type = packed_->shape().type;
    return IsLarge(*packed_, product.batch) &&
           (product.output_type == DType::kFloat32 ||
            product.output_type == type) &&
           IsAligned(product.input, product.input_stride, type) &&
           IsAligned(product.output, product.output_stride,
                     product.output_type);
  }

  std::shared_ptr<const PackedMatrix> packed_;
  int device_;
  GpuBuffer values_;
  GpuBuffer metadata_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const GpuMatrix>> WithCutlass(
    std::shared_ptr<const PackedMatrix> matrix, int device,
    const CudaNmWeights& weights, int largest_batch) {
  if (!IsLarge(*matrix, largest_batch)) return matrix;
  auto upload = CutlassMatrix<int8_t, float>::Upload;
  if (weights.type == DType::kFloat16) {
    upload = CutlassMatrix<cutlass::half_t, cutlass::half_t>::Upload;
  } else if (weights.type == DType::kBfloat16) {
    upload = CutlassMatrix<cutlass::bfloat16_t, cutlass::bfloat16_t>::Upload;
  }
  return upload(std::move(matrix), device, weights);
}

}  // namespace sparse_matmul::internal::cuda
