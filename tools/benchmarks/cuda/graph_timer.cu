#include <algorithm>
#include <memory>
#include <vector>

#include "numerics/cuda/runtime_calls.h"
#include "numerics/platform/status_macros.h"
#include "tools/benchmarks/cuda/graph_timer.h"

namespace sparse_matmul::internal::gpu_benchmark {
namespace {

constexpr int kWarmUps = 2;
constexpr int kReplays = 9;

template <typename T>
using Owned = std::unique_ptr<T, cudaError_t (*)(T*)>;

absl::Status Check(cudaError_t error) {
  return cuda::ToStatus(error, "time a product");
}

absl::StatusOr<Owned<CUevent_st>> NewEvent() {
  cudaEvent_t event = nullptr;
  SM_RETURN_IF_ERROR(Check(cudaEventCreate(&event)));
  return Owned<CUevent_st>(event, cudaEventDestroy);
}

absl::StatusOr<Owned<CUgraphExec_st>> Capture(const Launcher& launch,
                                              int copies, int laps,
                                              CudaStream stream) {
  SM_RETURN_IF_ERROR(
      Check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal)));
  absl::Status status;
  for (int i = 0; i < copies * laps && status.ok(); ++i) {
    status = launch(i % copies);
  }
  cudaGraph_t graph = nullptr;
  status.Update(Check(cudaStreamEndCapture(stream, &graph)));
  const Owned<CUgraph_st> owner(graph, cudaGraphDestroy);
  SM_RETURN_IF_ERROR(status);
  cudaGraphExec_t replay = nullptr;
  SM_RETURN_IF_ERROR(Check(cudaGraphInstantiate(&replay, graph)));
  return Owned<CUgraphExec_st>(replay, cudaGraphExecDestroy);
}

}  // namespace

absl::StatusOr<GpuFacts> DescribeGpu() {
  int device = 0;
  cudaDeviceProp properties = {};
  SM_RETURN_IF_ERROR(Check(cudaGetDevice(&device)));
  SM_RETURN_IF_ERROR(Check(cudaGetDeviceProperties(&properties, device)));
  return GpuFacts{properties.name, properties.l2CacheSize};
}

absl::StatusOr<double> TimeProducts(const Launcher& launch, int copies,
                                    int laps, CudaStream stream) {
  // A library may load its kernel at the first launch.
  SM_RETURN_IF_ERROR(launch(0));
  SM_ASSIGN_OR_RETURN(const auto graph, Capture(launch, copies, laps, stream));
  // The replays follow each other with no gap, and an event after each.
  std::vector<Owned<CUevent_st>> events;
  for (int i = 0; i < kWarmUps + kReplays; ++i) {
    SM_ASSIGN_OR_RETURN(auto event, NewEvent());
    events.push_back(std::move(event));
  }
  for (const auto& event : events) {
    SM_RETURN_IF_ERROR(Check(cudaGraphLaunch(graph.get(), stream)));
    SM_RETURN_IF_ERROR(Check(cudaEventRecord(event.get(), stream)));
  }
  SM_RETURN_IF_ERROR(Check(cudaStreamSynchronize(stream)));
  std::vector<float> milliseconds(kReplays);
  for (int i = 0; i < kReplays; ++i) {
    SM_RETURN_IF_ERROR(Check(
        cudaEventElapsedTime(&milliseconds[i], events[kWarmUps + i - 1].get(),
                             events[kWarmUps + i].get())));
  }
  std::sort(milliseconds.begin(), milliseconds.end());
  return milliseconds[kReplays / 2] * 1000.0 / (copies * laps);
}

}  // namespace sparse_matmul::internal::gpu_benchmark
