// A whole float32 cell, packed for a kernel that keeps it in registers.

#ifndef LAYERS_MODEL_PLAN_SMALL_CELL_WEIGHTS_H_
#define LAYERS_MODEL_PLAN_SMALL_CELL_WEIGHTS_H_

#include <optional>

#include "layers/model/ops/linear.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/aligned_vector.h"

namespace sparse_matmul::internal {

class SmallCellWeights {
 public:
  // `recurrent` gives the h terms, and `thin`, if not null, the x terms. There
  // is no result if no kernel suits them.
  static std::optional<SmallCellWeights> Of(const Linear& recurrent,
                                            const Linear* thin, int units,
                                            const KernelTable& kernels);

  // It fills in the weights and sizes.
  void Run(SmallCellOperands& operands) const {
    operands.units = units_;
    operands.weights = weights_.data();
    operands.thin_cols = thin_cols_;
    operands.cols = cols_;
    kernel_(operands);
  }

 private:
  void (*kernel_)(const SmallCellOperands&) = nullptr;
  AlignedVector<float> weights_;
  int units_ = 0;
  int thin_cols_ = 0;
  int cols_ = 0;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PLAN_SMALL_CELL_WEIGHTS_H_
