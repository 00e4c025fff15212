#include "numerics/cuda/host_product.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

// The kernels move columns fastest at this alignment.
constexpr size_t Aligned(size_t bytes) { return (bytes + 15) / 16 * 16; }

void CopyColumns(uint8_t* to, size_t to_pitch, const uint8_t* from,
                 size_t from_pitch, size_t bytes, int count) {
  for (int i = 0; i < count; ++i) {
    std::memcpy(to + i * to_pitch, from + i * from_pitch, bytes);
  }
}

}  // namespace

HostProduct::HostProduct(CudaNmMatrix matrix, int max_columns)
    : matrix_(std::move(matrix)),
      max_columns_(max_columns),
      input_pitch_(Aligned(matrix_.cols() * DTypeSize(matrix_.type()))),
      output_offset_(Aligned((input_pitch_ + sizeof(float)) * max_columns)) {}

absl::StatusOr<std::unique_ptr<HostProduct>> HostProduct::Create(
    const CudaNmMatrix& matrix, int max_columns) {
  std::unique_ptr<HostProduct> result(
      new HostProduct(matrix, std::max(max_columns, 1)));
  Gpu& gpu = matrix.matrix_->gpu();
  const size_t bytes =
      result->output_offset_ +
      Aligned(matrix.rows() * sizeof(float)) * result->max_columns_;
  SM_RETURN_IF_ERROR(result->on_device_.Allocate(gpu, Memory::kDevice, bytes));
  SM_RETURN_IF_ERROR(
      result->on_host_.Allocate(gpu, Memory::kPinnedHost, bytes));
  SM_RETURN_IF_ERROR(result->stream_.Open(gpu));
  std::memset(result->on_host_.data(), 0, result->output_offset_);
  return result;
}

absl::Status HostProduct::Multiply(const CudaNmProduct& product) {
  CudaNmProduct full = product;
  if (full.input_stride == 0) full.input_stride = matrix_.cols();
  if (full.output_stride == 0) full.output_stride = matrix_.rows();
  if (full.batch <= 0 || full.input == nullptr || full.output == nullptr ||
      full.input_stride < matrix_.cols() ||
      full.output_stride < matrix_.rows() || !IsOutputType(full.output_type)) {
    // The matrix says what is wrong, if anything, and queues nothing.
    return matrix_.Multiply(product, stream_.get());
  }
  for (int first = 0; first < full.batch;) {
    const int count = std::min(max_columns_, full.batch - first);
    SM_RETURN_IF_ERROR(RoundTrip(full, first, count));
    first += count;
  }
  return absl::OkStatus();
}

absl::Status HostProduct::RoundTrip(const CudaNmProduct& product, int first,
                                    int count) {
  const size_t input_size = DTypeSize(matrix_.type());
  const size_t output_size = DTypeSize(product.output_type);
  const size_t output_pitch = Aligned(matrix_.rows() * output_size);
  uint8_t* const host = on_host_.data();

  CudaNmProduct staged = product;
  staged.batch = count;
  staged.input = on_device_.data();
  staged.input_stride = input_pitch_ / input_size;
  staged.output = on_device_.data() + output_offset_;
  staged.output_stride = output_pitch / output_size;

  const size_t from_pitch = product.input_stride * input_size;
  CopyColumns(host, input_pitch_,
              static_cast<const uint8_t*>(product.input) + first * from_pitch,
              from_pitch, matrix_.cols() * input_size, count);
  size_t sent = count * input_pitch_;
  if (product.column_scales != nullptr) {
    std::memcpy(host + sent, product.column_scales + first,
                count * sizeof(float));
    staged.column_scales =
        reinterpret_cast<const float*>(on_device_.data() + sent);
    sent += count * sizeof(float);
  }

  Gpu& gpu = matrix_.matrix_->gpu();
  absl::Status status =
      gpu.CopyToDevice(on_device_.data(), host, sent, stream_.get());
  if (status.ok()) status = matrix_.Multiply(staged, stream_.get());
  if (status.ok()) {
    status = gpu.CopyToHost(host + output_offset_, staged.output,
                            count * output_pitch, stream_.get());
  }
  status = stream_.Finish(std::move(status));
  if (!status.ok()) return status;

  const size_t to_pitch = product.output_stride * output_size;
  CopyColumns(static_cast<uint8_t*>(product.output) + first * to_pitch,
              to_pitch, host + output_offset_, output_pitch,
              matrix_.rows() * output_size, count);
  return status;
}

}  // namespace sparse_matmul::internal
