// Gpu, on the CUDA runtime.

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "numerics/cuda/cutlass_matrix.h"
#include "numerics/cuda/gpu.h"
#include "numerics/cuda/kernels.h"
#include "numerics/cuda/launch.h"
#include "numerics/cuda/packed_matrix.h"
#include "numerics/cuda/runtime_calls.h"

namespace sparse_matmul::internal {
namespace cuda {
namespace {

class CudaGpu final : public Gpu {
 public:
  // Requires that `device` is current.
  static absl::StatusOr<std::unique_ptr<CudaGpu>> Open(int device);

  absl::StatusOr<void*> Allocate(Memory memory, size_t bytes) override {
    void* pointer = nullptr;
    absl::Status status = Call("allocate memory", [&] {
      return memory == Memory::kDevice ? cudaMalloc(&pointer, bytes)
                                       : cudaMallocHost(&pointer, bytes);
    });
    if (!status.ok()) return status;
    return pointer;
  }

  // This and `DeleteStream` fail only once the context, and all in it, is lost.
  void Free(Memory memory, void* pointer) override {
    Call("free memory", [&] {
      return memory == Memory::kDevice ? cudaFree(pointer)
                                       : cudaFreeHost(pointer);
    }).IgnoreError();
  }

  absl::StatusOr<CudaStream> NewStream() override {
    cudaStream_t stream = nullptr;
    absl::Status status = Call("create a stream", [&] {
      return cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    });
    if (!status.ok()) return status;
    return stream;
  }

  void DeleteStream(CudaStream stream) override {
    Call("destroy a stream", [&] {
      return cudaStreamDestroy(stream);
    }).IgnoreError();
  }

  absl::Status CopyToDevice(void* to, const void* from, size_t bytes,
                            CudaStream stream) override {
    return Call("copy to the GPU", [&] {
      return cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream);
    });
  }

  absl::Status CopyToHost(void* to, const void* from, size_t bytes,
                          CudaStream stream) override {
    return Call("copy from the GPU", [&] {
      return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream);
    });
  }

  absl::Status Synchronize(CudaStream stream) override {
    return Call("finish a stream's work",
                [&] { return cudaStreamSynchronize(stream); });
  }

  absl::Status Launch(const KernelLaunch& launch, CudaStream stream) override;
  absl::StatusOr<std::shared_ptr<const GpuMatrix>> Upload(
      const CudaNmWeights& weights, int largest_batch) override;

 private:
  explicit CudaGpu(int device) : device_(device) {}

  template <typename Function>
  absl::Status Call(const char* action, Function function) const {
    return ToStatus(OnDevice(device_, function), action);
  }

  cudaError_t LoadKernels(DType type, int& max_split) const;

  int device_;
  int multiprocessors_ = 0;
  // 90 for sm_90.
  int architecture_ = 0;
  // Whether the kernels that this GPU runs were compiled for sm_90 or later.
  // Even a new one runs older code if the build has no other.
  bool has_sm90_code_ = false;
};

cudaLaunchConfig_t ConfigOf(DType type, const LaunchPlan& plan) {
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(static_cast<unsigned>(plan.blocks));
  config.blockDim = dim3(kBlockThreads);
  config.dynamicSmemBytes = kBlockShapes[plan.shape].shared_bytes(type);
  return config;
}

absl::StatusOr<std::unique_ptr<CudaGpu>> CudaGpu::Open(int device) {
  cudaDeviceProp properties = {};
  absl::Status status = ToStatus(cudaGetDeviceProperties(&properties, device),
                                 "describe the GPU");
  if (!status.ok()) return status;
  std::unique_ptr<CudaGpu> gpu(new CudaGpu(device));
  gpu->multiprocessors_ = properties.multiProcessorCount;
  gpu->architecture_ = properties.major * 10 + properties.minor;
  if (gpu->architecture_ < 80) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the GPU is too old for 2:4 products: ", properties.name, " is sm_",
        gpu->architecture_, ", and they need sm_80 or later"));
  }
  cudaFuncAttributes kernel = {};
  status = ToStatus(cudaFuncGetAttributes(&kernel, KernelFor(DType::kInt8, 0)),
                    "load this build's kernels");
  if (!status.ok()) return status;
  gpu->has_sm90_code_ = kernel.ptxVersion >= 90;
  return gpu;
}

// Leaves nothing for a launch to load. Lowers `max_split` to what all can have.
cudaError_t CudaGpu::LoadKernels(DType type, int& max_split) const {
  cudaError_t error = cudaSuccess;
  for (int shape = 0; shape < kShapeCount && error == cudaSuccess; ++shape) {
    const Kernel kernel = KernelFor(type, shape);
    const cudaLaunchConfig_t config =
        ConfigOf(type, {shape, kMaxSplit, kMaxSplit});
    error = cudaFuncSetAttribute(kernel,
                                 cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 static_cast<int>(config.dynamicSmemBytes));
    int cluster = 1;
    if (error == cudaSuccess && has_sm90_code_) {
      error = cudaOccupancyMaxPotentialClusterSize(&cluster, kernel, &config);
    }
    max_split = std::clamp(cluster, 1, max_split);
  }
  return error;
}

absl::Status CudaGpu::Launch(const KernelLaunch& launch, CudaStream stream) {
  cudaLaunchConfig_t config = ConfigOf(launch.type, launch.plan);
  cudaLaunchAttribute attributes[2] = {};
  config.stream = stream;
  config.attrs = attributes;
  if (has_sm90_code_) {
    cudaLaunchAttribute& overlap = attributes[config.numAttrs++];
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
  }
  if (launch.plan.split > 1) {
    cudaLaunchAttribute& cluster = attributes[config.numAttrs++];
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim.x = launch.plan.split;
    cluster.val.clusterDim.y = 1;
    cluster.val.clusterDim.z = 1;
  }
  return Call("launch a 2:4 product", [&] {
    return cudaLaunchKernelEx(
        &config, KernelFor(launch.type, launch.plan.shape), launch.arguments);
  });
}

absl::StatusOr<std::shared_ptr<const GpuMatrix>> CudaGpu::Upload(
    const CudaNmWeights& weights, [[maybe_unused]] int largest_batch) {
  GpuTraits traits = {multiprocessors_, kMaxSplit};
  absl::Status status = Call("load this build's kernels", [&] {
    return LoadKernels(weights.type, traits.max_split);
  });
  if (!status.ok()) return status;
  auto matrix = PackedMatrix::Upload(*this, traits, weights);
#ifdef SPARSE_MATMUL_HAS_CUTLASS
  if (matrix.ok() && architecture_ == 90) {
    return WithCutlass(*std::move(matrix), device_, weights, largest_batch);
  }
#endif
  return matrix;
}

}  // namespace
}  // namespace cuda

absl::StatusOr<Gpu*> OpenCudaGpu() {
  int device = 0;
  const absl::Status found =
      cuda::ToStatus(cudaGetDevice(&device), "find a GPU and its driver");
  if (!found.ok()) return absl::UnavailableError(found.message());

  // Never destroyed, since a static matrix may be freed after it would be.
  struct Opened {
    std::mutex mutex;
    std::map<int, std::unique_ptr<cuda::CudaGpu>> gpus;
  };
  static Opened& opened = *new Opened;
  const std::lock_guard<std::mutex> lock(opened.mutex);
  std::unique_ptr<cuda::CudaGpu>& gpu = opened.gpus[device];
  if (gpu == nullptr) {
    auto fresh = cuda::CudaGpu::Open(device);
    if (!fresh.ok()) return fresh.status();
    gpu = *std::move(fresh);
  }
  return gpu.get();
}

}  // namespace sparse_matmul::internal
