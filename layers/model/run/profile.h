// Sums up a trace, to say where a step's time goes.

#ifndef LAYERS_MODEL_RUN_PROFILE_H_
#define LAYERS_MODEL_RUN_PROFILE_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/model/graph/graph.h"
#include "sparse_matmul/device.h"

namespace sparse_matmul::internal {

struct Plan;

// Each node's share of a step on one thread, which add up to one, from `steps`
// steps on the same `input`. A node that is fused into another, or that needs
// no work, has none. `graph` must be valid.
absl::StatusOr<std::vector<double>> ProfileNodes(const Graph& graph,
                                                 absl::Span<const float> input,
                                                 int steps,
                                                 Device device = Device::kCpu);

// The microseconds for which each worker of `plan` computes in a step, measured
// likewise while all of them run. Waiting for peers does not count.
absl::StatusOr<std::vector<double>> ProfileWorkers(
    std::unique_ptr<Plan> plan, absl::Span<const float> input, int steps);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_RUN_PROFILE_H_
