// The tasks of a GruCell or an LstmCell, which differ only in their kernel.

#ifndef LAYERS_MODEL_OPS_CELL_TASKS_H_
#define LAYERS_MODEL_OPS_CELL_TASKS_H_

#include <vector>

#include "layers/model/plan/task_maker.h"
#include "numerics/kernels/kernel_table.h"

namespace sparse_matmul::internal {

// As in Definition.
void MakeCellTasks(CellKernel kernel, TaskMaker& maker);
std::vector<Placed> CellReads(const PlacedStage& placed, int worker);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_CELL_TASKS_H_
