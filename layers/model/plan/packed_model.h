// A graph's stages, shared out among workers, with each worker's weights.

#ifndef LAYERS_MODEL_PLAN_PACKED_MODEL_H_
#define LAYERS_MODEL_PLAN_PACKED_MODEL_H_

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "layers/model/graph/graph.h"
#include "layers/model/plan/offload.h"
#include "layers/model/plan/packed_cell.h"
#include "layers/model/plan/packed_linear.h"
#include "layers/model/plan/packed_stack.h"
#include "layers/model/plan/sharing.h"
#include "layers/model/plan/small_cell_weights.h"
#include "layers/model/plan/stages.h"
#include "numerics/kernels/kernel_table.h"

namespace sparse_matmul::internal {

struct PlanOptions {
  int workers = 1;
  // Shares out even the products that are too small to gain.
  bool share_everything = false;
  // Fuses cells, finds a stack and plans runs over time. None serves a batch.
  bool lone_stream = true;
  PackFor use = PackFor::kOneColumn;
  // From `GpuFor`, on this thread, to offload what can be.
  const Gpu* gpu = nullptr;
  // If set, these multiply the float weights, and nothing else uses FMA. With
  // the scalar ones, one worker's results are the same on every ISA.
  const KernelTable* float_kernels = nullptr;
};

class PackedModel {
 public:
  // `graph` must be valid, and outlive this.
  PackedModel(const Graph& graph, const PlanOptions& options,
              const KernelTable& kernel_table);
  PackedModel(const PackedModel&) = delete;
  PackedModel& operator=(const PackedModel&) = delete;

  // The rows or units that `worker` takes of `stage`. It may be empty.
  Range PartOf(int stage, int worker) const;

  // For a Linear or a Select of one, of which the worker takes something. A
  // Select has a row group for each row. Otherwise there is one row group, of
  // the worker's rows, or of its units in each gate of the cell.
  const PackedLinear& Weights(int stage, int worker) const {
    return products_.at(KeyOf(stage, worker));
  }

  // Likewise, for a fused cell.
  const PackedCell& Cell(int stage, int worker) const {
    return cells_.at(KeyOf(stage, worker));
  }

  // Null unless it takes the place of that.
  const SmallCellWeights* SmallCell(int stage) const {
    const auto found = small_cells_.find(stage);
    return found == small_cells_.end() ? nullptr : &found->second;
  }

  // For a stage that is offloaded.
  const OffloadedLinear& Offloaded(int stage) const {
    return offloaded_.at(stage);
  }

  // If it is not OK, weights failed to reach the GPU, and nothing may run.
  const absl::Status& status() const { return status_; }

  const KernelTable& kernels;
  const CellKernels cells;
  const int workers;
  const StagedGraph staged;
  const Sharings sharings;
  const std::optional<PackedStack> stack;  // Worker 0 runs it.

 private:
  using Key = std::pair<int, int>;

  // Workers that each do a whole stage read one copy of its weights.
  Key KeyOf(int stage, int worker) const {
    return {stage, sharings.stages[stage].shared() ? worker : 0};
  }

  void Pack(int stage, int worker, const PlanOptions& options);

  std::map<Key, PackedLinear> products_;
  std::map<Key, PackedCell> cells_;
  std::map<int, SmallCellWeights> small_cells_;
  std::map<int, OffloadedLinear> offloaded_;
  absl::Status status_;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PLAN_PACKED_MODEL_H_
