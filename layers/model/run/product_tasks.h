// The tasks that multiply by packed weights, which must outlive them. Each does
// all the columns of its frame.

#ifndef LAYERS_MODEL_RUN_PRODUCT_TASKS_H_
#define LAYERS_MODEL_RUN_PRODUCT_TASKS_H_

#include "layers/model/plan/offload.h"
#include "layers/model/plan/packed_cell.h"
#include "layers/model/plan/packed_linear.h"
#include "layers/model/run/task.h"
#include "numerics/kernels/kernel_table.h"

namespace sparse_matmul::internal {

// Writes the one row group of `weights`, for each position, reading them once
// for several positions or columns.
struct LinearTask {
  const PackedLinear* weights = nullptr;
  Location input;
  Location output;

  void operator()(const Frame& frame) const;
};

// The same on the GPU. After an error there, it writes nothing.
struct OffloadedTask {
  const OffloadedLinear* weights = nullptr;
  int stage = 0;
  Location input;
  Location output;

  void operator()(const Frame& frame) const;
};

// A Select. With weights, whose row groups are single rows, it picks from their
// product with the input and computes no other rows.
struct SelectTask {
  const PackedLinear* weights = nullptr;
  Location input;
  Location indices;
  Placed output;
  int run = 0;

  void operator()(const Frame& frame) const;
};

// Some units of a cell. Each location is that of the first of them.
struct CellTask {
  struct Terms {
    Location at;
    int stride = 0;  // From one gate to the next, or zero if there are none.
  };

  CellKernel kernel = nullptr;
  int units = 0;
  Terms x;
  Terms h;
  Terms addend;
  Location state;
  Location hidden;
  Location new_cell;

  // If set, it runs in place of `kernel`. Terms that it computes itself are
  // none, and are located at the input of their product.
  const PackedCell* fused = nullptr;

  void operator()(const Frame& frame) const;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_RUN_PRODUCT_TASKS_H_
