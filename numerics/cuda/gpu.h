// All that host code asks of a GPU. The CUDA runtime implements it, and so does
// the tests' emulation, which therefore runs the same host code.

#ifndef NUMERICS_CUDA_GPU_H_
#define NUMERICS_CUDA_GPU_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "sparse_matmul/numerics/cuda_nm_matrix.h"

namespace sparse_matmul::internal {

class Gpu;
struct KernelLaunch;

constexpr bool IsOutputType(DType type) {
  return type == DType::kFloat32 || type == DType::kFloat16 ||
         type == DType::kBfloat16;
}

// What a CudaNmMatrix holds.
class GpuMatrix {
 public:
  virtual ~GpuMatrix() = default;

  virtual Gpu& gpu() const = 0;
  virtual absl::Status Multiply(const CudaNmProduct& product,
                                CudaStream stream) const = 0;
};

enum class Memory { kDevice, kPinnedHost };

// One GPU. Any thread may call it, whatever that thread's current device.
class Gpu {
 public:
  // The result is aligned to 256 bytes.
  virtual absl::StatusOr<void*> Allocate(Memory memory, size_t bytes) = 0;
  virtual void Free(Memory memory, void* pointer) = 0;

  // The stream does not synchronise with the default one.
  virtual absl::StatusOr<CudaStream> NewStream() = 0;
  virtual void DeleteStream(CudaStream stream) = 0;

  // These queue work. Its memory is in use until `Synchronize` returns.
  virtual absl::Status CopyToDevice(void* to, const void* from, size_t bytes,
                                    CudaStream stream) = 0;
  virtual absl::Status CopyToHost(void* to, const void* from, size_t bytes,
                                  CudaStream stream) = 0;
  virtual absl::Status Launch(const KernelLaunch& launch,
                              CudaStream stream) = 0;

  virtual absl::Status Synchronize(CudaStream stream) = 0;

  // As `CudaNmMatrix::Create`. It is virtual so that a build with no device
  // holds no packer.
  virtual absl::StatusOr<std::shared_ptr<const GpuMatrix>> Upload(
      const CudaNmWeights& weights, int largest_batch) = 0;

 protected:
  ~Gpu() = default;
};

// The calling thread's current GPU, which lasts as long as the process, or one
// of the first three errors of `CudaNmMatrix::Create`.
absl::StatusOr<Gpu*> OpenGpu();

// For tests: makes `OpenGpu` return `gpu`, until it is called with null.
void ForceGpu(Gpu* gpu);

// `OpenGpu` when none is forced. The build chooses its definition.
absl::StatusOr<Gpu*> OpenCudaGpu();

// Owns memory of a device, which must outlive it.
class GpuBuffer {
 public:
  GpuBuffer() = default;
  GpuBuffer(const GpuBuffer&) = delete;
  GpuBuffer& operator=(const GpuBuffer&) = delete;
  ~GpuBuffer();

  // Call it once.
  absl::Status Allocate(Gpu& gpu, Memory memory, size_t bytes);

  // Null until it is allocated.
  uint8_t* data() const { return data_; }

 private:
  Gpu* gpu_ = nullptr;
  Memory memory_ = Memory::kDevice;
  uint8_t* data_ = nullptr;
};

// Owns a stream of a device, which must outlive it.
class GpuStream {
 public:
  GpuStream() = default;
  GpuStream(const GpuStream&) = delete;
  GpuStream& operator=(const GpuStream&) = delete;
  ~GpuStream();

  // Call it once.
  absl::Status Open(Gpu& gpu);

  CudaStream get() const { return stream_; }

  // Waits for the stream even if `queued`, the outcome of queueing its work, is
  // an error, so that no memory is left in use. Returns the first error.
  absl::Status Finish(absl::Status queued) const;

 private:
  Gpu* gpu_ = nullptr;
  CudaStream stream_ = nullptr;
};

}  // namespace sparse_matmul::internal

#endif  // NUMERICS_CUDA_GPU_H_
