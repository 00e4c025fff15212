// Turns one stage into a task for each worker.

#ifndef LAYERS_MODEL_PLAN_STAGE_TASKS_H_
#define LAYERS_MODEL_PLAN_STAGE_TASKS_H_

#include <cstddef>
#include <vector>

#include "layers/model/plan/packed_model.h"
#include "layers/model/plan/value_store.h"
#include "layers/model/run/task.h"

namespace sparse_matmul::internal {

struct StageTasks {
  std::vector<Task> by_worker;  // Empty for one that has nothing to do.
  bool all_columns = false;     // Or only the first of a frame.
  size_t scratch_bytes = 0;
};

// Places the outputs of `stage`, whose inputs are placed. If it places them
// among the constants, the task reads only constants, and is to be run once.
StageTasks MakeStageTasks(const PackedModel& model, int stage,
                          ValueStore& store);

// What `worker` reads for `stage` that another worker might have written.
std::vector<Placed> ReadsOf(const PackedModel& model, int stage, int worker,
                            const ValueStore& store);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PLAN_STAGE_TASKS_H_
