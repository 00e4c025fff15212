#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "numerics/cuda/cutlass_gemm.h"
#include "numerics/cuda/cutlass_matrix.h"
#include "numerics/cuda/runtime_calls.h"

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
         DivideUp(int64_t{batch}, kCutlassColumns) *
                 DivideUp(rows, kCutlassRows) >=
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
    absl::Status status = matrix->Send(
        weights.values, sizeof(Input) * weights.rows * (weights.cols / 2),
        matrix->values_);
    if (status.ok()) {
      status = matrix->Send(metadata.data(), sizeof(uint16_t) * metadata.size(),
                            matrix->metadata_);
    }
    for (const auto load : {ToFloat::Load, ToNarrow::Load}) {
      status.Update(ToStatus(OnDevice(device, load), "load CUTLASS's kernels"));
    }
    if (!status.ok()) return status;
    return matrix;
  }

  Gpu& gpu() const override { return packed_->gpu(); }

  absl::Status Multiply(const CudaNmProduct& product,
                        CudaStream stream) const override {
    const absl::StatusOr<CudaNmProduct> checked =
        CheckProduct(packed_->shape(), product);
    if (!checked.ok()) return checked.status();
    if (!Suits(*checked)) return packed_->Multiply(product, stream);

    const auto multiply = product.output_type == DType::kFloat32
                              ? ToFloat::Multiply
                              : ToNarrow::Multiply;
    cutlass::Status outcome = cutlass::Status::kSuccess;
    const cudaError_t error = OnDevice(device_, [&] {
      outcome = multiply(*packed_, device_, values_.data(), metadata_.data(),
                         *checked, stream);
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
    absl::Status status = stream.Open(gpu());
    if (status.ok()) status = buffer.Allocate(gpu(), Memory::kDevice, bytes);
    if (!status.ok()) return status;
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
