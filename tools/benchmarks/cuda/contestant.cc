#include "tools/benchmarks/cuda/contestant.h"

#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal::gpu_benchmark {

absl::Status UploadCopies(Gpu& gpu, const std::vector<uint16_t>& elements,
                          int copies, GpuBuffer& buffer) {
  const size_t bytes = elements.size() * sizeof(uint16_t);
  SM_RETURN_IF_ERROR(buffer.Allocate(gpu, Memory::kDevice, bytes * copies));
  for (int copy = 0; copy < copies; ++copy) {
    SM_RETURN_IF_ERROR(gpu.CopyToDevice(buffer.data() + copy * bytes,
                                        elements.data(), bytes, nullptr));
  }
  return gpu.Synchronize(nullptr);
}

}  // namespace sparse_matmul::internal::gpu_benchmark
