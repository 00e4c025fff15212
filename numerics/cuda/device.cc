#include "numerics/cuda/device.h"

#include <atomic>

namespace sparse_matmul::internal {
namespace {

std::atomic<Device*> forced_device{nullptr};

}  // namespace

absl::StatusOr<Device*> OpenDevice() {
  if (Device* device = forced_device.load()) return device;
  return OpenCudaDevice();
}

void ForceDevice(Device* device) { forced_device.store(device); }

DeviceBuffer::~DeviceBuffer() {
  if (data_ != nullptr) device_->Free(memory_, data_);
}

absl::Status DeviceBuffer::Allocate(Device& device, Memory memory,
                                    size_t bytes) {
  const absl::StatusOr<void*> data = device.Allocate(memory, bytes);
  if (data.ok()) {
    device_ = &device;
    memory_ = memory;
    data_ = static_cast<uint8_t*>(*data);
  }
  return data.status();
}

DeviceStream::~DeviceStream() {
  if (device_ != nullptr) device_->DeleteStream(stream_);
}

absl::Status DeviceStream::Open(Device& device) {
  const absl::StatusOr<CudaStream> stream = device.NewStream();
  if (stream.ok()) {
    device_ = &device;
    stream_ = *stream;
  }
  return stream.status();
}

absl::Status DeviceStream::Finish(absl::Status queued) const {
  queued.Update(device_->Synchronize(stream_));
  return queued;
}

}  // namespace sparse_matmul::internal
