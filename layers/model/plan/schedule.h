// What each worker does, in order, and the memory that it needs.

#ifndef LAYERS_MODEL_PLAN_SCHEDULE_H_
#define LAYERS_MODEL_PLAN_SCHEDULE_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "layers/model/plan/packed_model.h"
#include "layers/model/plan/phases.h"
#include "layers/model/run/task.h"
#include "sparse_matmul/internal/aligned_vector.h"

namespace sparse_matmul::internal {

// What a task is for.
enum class Activity : uint8_t {
  kCompute,
  kAnnounce,  // Tells the peers what is ready, and never waits.
  kWait,
};

struct Schedule {
  struct Entry {
    Task task;
    int node = kNone;  // The one whose work it is.
    // Without one, the task does all the columns of its frame. Consecutive
    // tasks of one loop are given a column at a time.
    int loop = kNone;
    Activity activity = Activity::kCompute;
    bool in_order = false;  // As in StageTasks.
  };

  std::vector<std::vector<Entry>> tasks;  // By worker.
  AlignedVector<float> constants;

  // These are the same in every schedule of a model. The states come first in
  // their spaces, and only zeros lie between them.
  std::vector<Placed> states;
  size_t shared_state_floats = 0;
  size_t private_state_floats = 0;

  // Where worker 0 finds the outputs once all have finished.
  std::vector<Placed> outputs;

  // For each column.
  size_t shared_floats = 0;
  size_t private_floats = 0;
  // For all of them.
  size_t block_floats = 0;
  size_t scratch_bytes = 0;
};

// With a `block` of 1, columns are independent streams, and `phases` are the
// WholeStep of `model`. Otherwise they are up to that many steps of one stream,
// and its PhasesOverTime. The tasks point into `model`.
Schedule MakeSchedule(const PackedModel& model, int block,
                      const std::vector<Phase>& phases);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PLAN_SCHEDULE_H_
