// A history is in no file. passes/find_histories.cc makes it from a state.

#ifndef LAYERS_MODEL_OPS_HISTORY_H_
#define LAYERS_MODEL_OPS_HISTORY_H_

#include "layers/model/plan/task_maker.h"

namespace sparse_matmul::internal {

void MakeHistoryTasks(TaskMaker& maker);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_HISTORY_H_
