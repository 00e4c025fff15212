// Turns one stage into a task for each worker.

#ifndef LAYERS_MODEL_STAGE_TASKS_H_
#define LAYERS_MODEL_STAGE_TASKS_H_

#include <cstddef>
#include <vector>

#include "layers/model/packed_model.h"
#include "layers/model/task.h"
#include "layers/model/value_store.h"

namespace sparse_matmul::internal {

struct StageTasks {
  std::vector<Task> by_worker;  // Empty for one that has nothing to do.
  bool all_columns = false;     // Or only the first of a frame.
  size_t scratch_bytes = 0;
};

// Places the outputs of `stage`, whose inputs are placed, except those of a
// cell that come from the products in `fused`. If it places them among the
// constants, the task reads only constants, and is to be run once.
StageTasks MakeStageTasks(const PackedModel& model, int stage,
                          const std::vector<int>& fused, ValueStore& store);

// Appends what `worker` reads for `stage`, apart from a cell's own products.
void AppendReads(const PackedModel& model, int stage, int worker,
                 const ValueStore& store, std::vector<Placed>& reads);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_STAGE_TASKS_H_
