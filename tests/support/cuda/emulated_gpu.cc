#include "tests/support/cuda/emulated_gpu.h"

#include <cstring>
#include <utility>

#include "numerics/cuda/kernel/product.h"
#include "numerics/cuda/packed_matrix.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/internal/require.h"
#include "tests/support/cuda/emulated_ptx.h"
#include "tests/support/cuda/grid.h"

namespace sparse_matmul::internal {
namespace {

constexpr size_t kLargestAllocation = size_t{1} << 30;

template <DType kType, int kShape>
struct Entry {
  static auto Get() {
    return &cuda::Product<emulation::EmulatedPtx, kType, kShape>;
  }
};

absl::Status Run(const KernelLaunch& launch,
                 const emulation::GlobalMemory& memory) {
  const cuda::LaunchPlan& plan = launch.plan;
  const auto kernel = cuda::SelectKernel<Entry>(launch.type, plan.shape);
  return emulation::RunGrid(
      {plan.blocks, plan.split, cuda::kBlockThreads,
       cuda::kBlockShapes[plan.shape].shared_bytes(launch.type)},
      memory, [&] { kernel(launch.arguments); });
}

}  // namespace

EmulatedGpu::EmulatedGpu(cuda::GpuTraits traits) : traits_(traits) {
  streams_[nullptr] = std::make_unique<Queue>();
  ForceGpu(this);
}

EmulatedGpu::~EmulatedGpu() { ForceGpu(nullptr); }

void EmulatedGpu::FailAfter(int calls) {
  const std::lock_guard lock(mutex_);
  failing_call_ = calls_ + calls;
}

int EmulatedGpu::calls() const {
  const std::lock_guard lock(mutex_);
  return calls_;
}

int EmulatedGpu::acquisitions() const {
  const std::lock_guard lock(mutex_);
  return acquisitions_;
}

int EmulatedGpu::resources() const {
  const std::lock_guard lock(mutex_);
  return device_memory_.allocations() + pinned_memory_.allocations() +
         streams_.size() - 1;
}

std::vector<cuda::LaunchPlan> EmulatedGpu::plans() const {
  const std::lock_guard lock(mutex_);
  return plans_;
}

absl::Status EmulatedGpu::CountCall() {
  return calls_++ == failing_call_ ? absl::InternalError("CUDA: injected error")
                                   : absl::OkStatus();
}

absl::Status EmulatedGpu::Drain(Queue& queue) {
  absl::Status status;
  for (const Work& work : queue) status.Update(work());
  queue.clear();
  return status;
}

absl::StatusOr<void*> EmulatedGpu::Allocate(Memory memory, size_t bytes) {
  const std::lock_guard lock(mutex_);
  SM_RETURN_IF_ERROR(CountCall());
  if (bytes > kLargestAllocation) {
    return absl::ResourceExhaustedError("CUDA: out of memory");
  }
  ++acquisitions_;
  return (memory == Memory::kDevice ? device_memory_ : pinned_memory_)
      .Allocate(bytes);
}

void EmulatedGpu::Free(Memory memory, void* pointer) {
  const std::lock_guard lock(mutex_);
  Require((memory == Memory::kDevice ? device_memory_ : pinned_memory_)
              .Free(pointer),
          "Freed what the GPU did not allocate");
}

absl::StatusOr<CudaStream> EmulatedGpu::NewStream() {
  const std::lock_guard lock(mutex_);
  SM_RETURN_IF_ERROR(CountCall());
  ++acquisitions_;
  auto queue = std::make_unique<Queue>();
  auto* const stream = reinterpret_cast<CudaStream>(queue.get());
  streams_[stream] = std::move(queue);
  return stream;
}

void EmulatedGpu::DeleteStream(CudaStream stream) {
  const std::lock_guard lock(mutex_);
  Require(streams_.at(stream)->empty(), "Deleted a stream with work in flight");
  streams_.erase(stream);
}

absl::Status EmulatedGpu::Enqueue(CudaStream stream, Work work) {
  const std::lock_guard lock(mutex_);
  SM_RETURN_IF_ERROR(CountCall());
  streams_.at(stream)->push_back(std::move(work));
  return absl::OkStatus();
}

absl::Status EmulatedGpu::Copy(void* to, const void* from, size_t bytes,
                               const void* on_device, CudaStream stream) {
  return Enqueue(stream, [this, to, from, bytes, on_device] {
    if (device_memory_.Find(reinterpret_cast<uintptr_t>(on_device), bytes) ==
        nullptr) {
      return absl::InternalError("a copy is outside every allocation");
    }
    std::memcpy(to, from, bytes);
    return absl::OkStatus();
  });
}

absl::Status EmulatedGpu::CopyToDevice(void* to, const void* from, size_t bytes,
                                       CudaStream stream) {
  return Copy(to, from, bytes, to, stream);
}

absl::Status EmulatedGpu::CopyToHost(void* to, const void* from, size_t bytes,
                                     CudaStream stream) {
  return Copy(to, from, bytes, from, stream);
}

absl::Status EmulatedGpu::Launch(const KernelLaunch& launch,
                                 CudaStream stream) {
  const cuda::LaunchPlan& plan = launch.plan;
  if (plan.blocks < 1 || plan.split > traits_.max_split ||
      plan.blocks % plan.split != 0) {
    return absl::InternalError("the grid is not whole clusters that fit");
  }
  SM_RETURN_IF_ERROR(
      Enqueue(stream, [this, launch] { return Run(launch, device_memory_); }));
  const std::lock_guard lock(mutex_);
  plans_.push_back(plan);
  return absl::OkStatus();
}

absl::Status EmulatedGpu::Synchronize(CudaStream stream) {
  const std::lock_guard lock(mutex_);
  absl::Status status = CountCall();
  status.Update(Drain(*streams_.at(stream)));
  return status;
}

absl::StatusOr<std::shared_ptr<const GpuMatrix>> EmulatedGpu::Upload(
    const CudaNmWeights& weights, int /*largest_batch*/) {
  return cuda::PackedMatrix::Upload(*this, traits_, weights);
}

}  // namespace sparse_matmul::internal
