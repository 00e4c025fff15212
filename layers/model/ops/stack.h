// A stack is in no file. passes/find_stack.cc makes it from a whole graph.

#ifndef LAYERS_MODEL_OPS_STACK_H_
#define LAYERS_MODEL_OPS_STACK_H_

#include "layers/model/plan/task_maker.h"

namespace sparse_matmul::internal {

void MakeStackTasks(TaskMaker& maker);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_STACK_H_
