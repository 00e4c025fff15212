// Some rows of a Linear node.

#ifndef LAYERS_MODEL_LINEAR_TASK_H_
#define LAYERS_MODEL_LINEAR_TASK_H_

#include "layers/model/graph.h"
#include "layers/model/task.h"
#include "layers/packed_rows.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/aligned_vector.h"

namespace sparse_matmul::internal {

class LinearTask final : public Task {
 public:
  // `rows` is not empty. `linear` must outlive this.
  LinearTask(const Linear& linear, Range rows, Location input, Location output,
             const KernelTable& kernels);

  void Run(const Frame& frame) const override;

 private:
  bool IsFixed() const {
    return linear_.matrix.weights.type == ElementType::kFixed16;
  }
  void RunFixed(const Frame& frame) const;

  const Linear& linear_;
  const KernelTable& kernels_;
  Range rows_;
  Location input_;
  Location output_;  // Of the first of `rows_`.
  PackedRows packed_;
  // The bias, or zeros for fixed16, whose bias is added after scaling.
  AlignedVector<float> initial_;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_LINEAR_TASK_H_
