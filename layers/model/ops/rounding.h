// A rounding is in no file. passes/share_rounded_inputs.cc makes it.

#ifndef LAYERS_MODEL_OPS_ROUNDING_H_
#define LAYERS_MODEL_OPS_ROUNDING_H_

#include "layers/model/plan/task_maker.h"

namespace sparse_matmul::internal {

void MakeRoundingTasks(TaskMaker& maker);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_ROUNDING_H_
