// Runs a graph that is not in a file yet.

#ifndef LAYERS_MODEL_RUN_RUNNER_H_
#define LAYERS_MODEL_RUN_RUNNER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "layers/model/graph/graph.h"
#include "layers/model/run/executor.h"

namespace sparse_matmul::internal {

// A one-thread stream of `graph`, which is valid and must outlive it.
absl::StatusOr<std::unique_ptr<Executor>> NewRunner(const Graph& graph);

// The same, but its outputs do not depend on the CPU. Its float matrices
// take several times as long.
absl::StatusOr<std::unique_ptr<Executor>> NewReproducibleRunner(
    const Graph& graph);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_RUN_RUNNER_H_
