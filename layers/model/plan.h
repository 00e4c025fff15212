// A graph, made ready for one ISA and one number of workers.
//
// Workers share out the rows of large products, and keep the same rows at every
// step so that their weights stay in their own caches. Each applies the gates
// or the activation to the rows that it has just computed. Everything else they
// each do for themselves, in private memory, which is cheaper than passing
// small vectors between cores. They meet only where a pooled result is first
// read.

#ifndef LAYERS_MODEL_PLAN_H_
#define LAYERS_MODEL_PLAN_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "layers/model/graph.h"
#include "layers/model/task.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/aligned_vector.h"

namespace sparse_matmul::internal {

struct PlanOptions {
  int workers = 1;
  // Shares out even the products that are too small to gain.
  bool share_everything = false;
};

// Immutable, so streams share it.
struct Plan {
  static constexpr int kNoNode = -1;

  struct Entry {
    Task task;
    int node = kNoNode;  // The one whose work it is.
  };

  std::shared_ptr<const Graph> graph;  // Tasks point into it.
  const KernelTable* kernels = nullptr;
  std::vector<std::vector<Entry>> tasks;  // By worker.

  AlignedVector<float> constants;
  // The states lie end to end at the start of each private space.
  std::vector<float> initial_state;
  // Where worker 0 finds the outputs once all have finished.
  std::vector<Placed> outputs;

  size_t shared_floats = 0;
  size_t private_floats = 0;
  size_t quantized_size = 0;

  // Only if one product has most of the weights. Otherwise the others evict it
  // from the cache between steps, and a reversed sweep is just slower.
  bool alternate_sweeps = false;

  int workers() const { return static_cast<int>(tasks.size()); }
};

// `graph` must be valid.
Plan MakePlan(std::shared_ptr<const Graph> graph, const PlanOptions& options,
              const KernelTable& kernels);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PLAN_H_
