#include "numerics/cuda/gpu.h"

#include <atomic>

namespace sparse_matmul::internal {
namespace {

std::atomic<Gpu*> forced_gpu{nullptr};

}  // namespace

absl::StatusOr<Gpu*> OpenGpu() {
  if (Gpu* gpu = forced_gpu.load()) return gpu;
  return OpenCudaGpu();
}

void ForceGpu(Gpu* gpu) { forced_gpu.store(gpu); }

GpuBuffer::~GpuBuffer() {
  if (data_ != nullptr) gpu_->Free(memory_, data_);
}

absl::Status GpuBuffer::Allocate(Gpu& gpu, Memory memory, size_t bytes) {
  const absl::StatusOr<void*> data = gpu.Allocate(memory, bytes);
  if (data.ok()) {
    gpu_ = &gpu;
    memory_ = memory;
    data_ = static_cast<uint8_t*>(*data);
  }
  return data.status();
}

GpuStream::~GpuStream() {
  if (gpu_ != nullptr) gpu_->DeleteStream(stream_);
}

absl::Status GpuStream::Open(Gpu& gpu) {
  const absl::StatusOr<CudaStream> stream = gpu.NewStream();
  if (stream.ok()) {
    gpu_ = &gpu;
    stream_ = *stream;
  }
  return stream.status();
}

absl::Status GpuStream::Finish(absl::Status queued) const {
  queued.Update(gpu_->Synchronize(stream_));
  return queued;
}

}  // namespace sparse_matmul::internal
