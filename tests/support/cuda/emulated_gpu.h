// A Gpu that runs the kernels' own source on the CPU. To use it, link the
// target `emulated_gpu`. It takes about a microsecond for every 20 weights of
// a dense matrix, for each eight columns, so keep matrices small.

#ifndef TESTS_SUPPORT_CUDA_EMULATED_GPU_H_
#define TESTS_SUPPORT_CUDA_EMULATED_GPU_H_

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/status.h"
#include "numerics/cuda/gpu.h"
#include "numerics/cuda/launch.h"
#include "tests/support/cuda/global_memory.h"

namespace sparse_matmul::internal {

inline constexpr cuda::GpuTraits kH100 = {132, cuda::kMaxSplit};
inline constexpr cuda::GpuTraits kA100 = {108, 1};

// While it exists, `OpenGpu` returns it. It must outlive all that is made on
// it.
//
// A stream's work runs as late as it may, when the stream is waited for. That
// wait reports a kernel's race, or an access that is out of bounds or
// misaligned.
class EmulatedGpu final : public Gpu {
 public:
  explicit EmulatedGpu(cuda::GpuTraits traits = kH100);
  EmulatedGpu(const EmulatedGpu&) = delete;
  EmulatedGpu& operator=(const EmulatedGpu&) = delete;
  ~EmulatedGpu();

  // Of the calls that return a status, lets `calls` succeed and makes the next
  // one fail, with "injected error" in its message.
  void FailAfter(int calls);

  // The number so far of calls that return a status, other than `Upload`.
  int calls() const;
  // The number so far of calls to `Allocate` and `NewStream`.
  int acquisitions() const;
  // Allocations and streams that have not been given back.
  int resources() const;
  // Of every launch so far.
  std::vector<cuda::LaunchPlan> plans() const;

  absl::StatusOr<void*> Allocate(Memory memory, size_t bytes) override;
  void Free(Memory memory, void* pointer) override;
  absl::StatusOr<CudaStream> NewStream() override;
  void DeleteStream(CudaStream stream) override;
  absl::Status CopyToDevice(void* to, const void* from, size_t bytes,
                            CudaStream stream) override;
  absl::Status CopyToHost(void* to, const void* from, size_t bytes,
                          CudaStream stream) override;
  absl::Status Launch(const KernelLaunch& launch, CudaStream stream) override;
  absl::Status Synchronize(CudaStream stream) override;
  absl::StatusOr<std::shared_ptr<const GpuMatrix>> Upload(
      const CudaNmWeights& weights, int largest_batch) override;

 private:
  using Work = std::function<absl::Status()>;
  using Queue = std::vector<Work>;

  // These need `mutex_`.
  absl::Status CountCall();
  static absl::Status Drain(Queue& queue);

  absl::Status Enqueue(CudaStream stream, Work work);
  absl::Status Copy(void* to, const void* from, size_t bytes,
                    const void* on_device, CudaStream stream);

  const cuda::GpuTraits traits_;
  mutable std::mutex mutex_;
  emulation::GlobalMemory device_memory_;
  emulation::GlobalMemory pinned_memory_;
  // The default stream, which is null, is always there.
  std::map<CudaStream, std::unique_ptr<Queue>> streams_;
  std::vector<cuda::LaunchPlan> plans_;
  int calls_ = 0;
  int failing_call_ = -1;
  int acquisitions_ = 0;
};

}  // namespace sparse_matmul::internal

#endif  // TESTS_SUPPORT_CUDA_EMULATED_GPU_H_
