// A graph, made ready for one ISA and one number of workers.
//
// Workers share out the rows of large products, and keep the same rows at every
// step so that their weights stay in their own caches. Each applies the gates
// or the activation to the rows that it has just computed. Whatever else they
// need they each do for themselves, in private memory, which is cheaper than
// passing small vectors between cores. A worker waits only where it first reads
// a peer's rows, and only for that peer.

#ifndef LAYERS_MODEL_PLAN_PLAN_H_
#define LAYERS_MODEL_PLAN_PLAN_H_

#include <memory>
#include <optional>
#include <vector>

#include "layers/model/graph/graph.h"
#include "layers/model/plan/packed_model.h"
#include "layers/model/plan/schedule.h"
#include "numerics/kernels/kernel_table.h"

namespace sparse_matmul::internal {

// Immutable, so streams share it.
struct Plan {
  // `source` must be valid.
  Plan(std::shared_ptr<const Graph> source, const PlanOptions& options,
       const KernelTable& kernels);

  const std::shared_ptr<const Graph> graph;
  const PackedModel model;
  Schedule step;
  // Unless it would batch nothing, or take too much memory.
  std::optional<Schedule> over_time;
  int block = 1;  // The most steps that it takes at once.

  std::vector<float> initial_state;  // As it would be saved.

  // Only if one product has most of the weights. Otherwise the others evict it
  // from the cache between steps, and a reversed sweep is just slower.
  bool alternate_sweeps = false;
};

// A plan's source that does not own `graph`, which must outlive the plan.
inline std::shared_ptr<const Graph> Borrow(const Graph& graph) {
  return {std::shared_ptr<void>(), &graph};
}

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PLAN_PLAN_H_
