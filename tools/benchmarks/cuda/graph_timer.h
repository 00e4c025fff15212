// Times GPU work by replaying it from a graph, so that the host's cost of
// launching it is not measured.

#ifndef TOOLS_BENCHMARKS_CUDA_GRAPH_TIMER_H_
#define TOOLS_BENCHMARKS_CUDA_GRAPH_TIMER_H_

#include <string>

#include "absl/status/statusor.h"
#include "tools/benchmarks/cuda/contestant.h"

namespace sparse_matmul::internal::gpu_benchmark {

struct GpuFacts {
  std::string name;
  int l2_bytes;
};

absl::StatusOr<GpuFacts> DescribeGpu();

// The median microseconds of one product, between CUDA events, while `launch`
// goes through all the copies `laps` times on `stream`.
absl::StatusOr<double> TimeProducts(const Launcher& launch, int copies,
                                    int laps, CudaStream stream);

}  // namespace sparse_matmul::internal::gpu_benchmark

#endif  // TOOLS_BENCHMARKS_CUDA_GRAPH_TIMER_H_
