// Runs a Linear's epilogue on a piece of its result, in place.

#ifndef LAYERS_MODEL_OPS_EPILOGUE_TASK_H_
#define LAYERS_MODEL_OPS_EPILOGUE_TASK_H_

#include <cstddef>
#include <vector>

#include "layers/model/plan/task_maker.h"

namespace sparse_matmul::internal {

class EpilogueTask {
 public:
  // For a worker whose rows start at `top`.
  EpilogueTask(const PlacedStage& placed, int top);

  size_t scratch_bytes(Extent largest) const;

  // Each row of the piece is a column of the frame.
  void RunOnColumns(const Frame& frame, float* piece, Extent extent) const {
    if (!steps_.empty()) Run(frame, kNone, 0, piece, extent);
  }

  // Each is a position of one column, from `position` on.
  void RunOnPositions(const Frame& frame, int column, ptrdiff_t position,
                      float* piece, Extent extent) const {
    if (!steps_.empty()) Run(frame, column, position, piece, extent);
  }

 private:
  struct Step {
    EpilogueStep what;
    Placed operand;
  };

  void Run(const Frame& frame, int column, ptrdiff_t position, float* piece,
           Extent extent) const;

  const KernelTable* kernels_;
  std::vector<Step> steps_;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_OPS_EPILOGUE_TASK_H_
