// Some rows of a Linear node, and the activation that follows them.

#ifndef LAYERS_MODEL_LINEAR_TASK_H_
#define LAYERS_MODEL_LINEAR_TASK_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "layers/model/operations.h"
#include "layers/model/task.h"
#include "layers/packed_rows.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/aligned_vector.h"

namespace sparse_matmul::internal {

class LinearTask {
 public:
  // `rows` ascend, and none is empty. `linear` must outlive this.
  LinearTask(const Linear& linear, std::vector<Range> rows,
             std::optional<Unary> activation, Location input, Location output,
             const KernelTable& kernels);

  // What it needs of a frame's scratch.
  size_t quantized_size() const;

  void Run(const Frame& frame) const;

 private:
  const BlockCsr& weights() const { return linear_.matrix.weights; }
  bool IsFixed() const { return weights().type == ElementType::kFixed16; }
  Range Hull() const { return {rows_.front().begin, rows_.back().end}; }

  // So few inputs are not worth packing, nor turning into integers.
  bool IsThin() const { return weights().cols < 4; }

  void RunThin(const float* input, float* output) const;
  // This takes `batch` positions.
  void RunPacked(const float* input, int batch, float* output,
                 const Frame& frame) const;

  const Linear& linear_;
  const KernelTable& kernels_;
  std::vector<Range> rows_;
  std::optional<Unary> activation_;
  bool relu_ = false;  // In which case the product does it.
  Location input_;
  Location output_;
  PackedRows packed_;
  int batch_ = 1;              // Positions in one pass over the weights.
  AlignedVector<float> bias_;  // By slot, as are the scales of fixed16 rows.
  AlignedVector<float> row_scales_;
  AlignedVector<float> columns_;  // If thin: for each range, each column.
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_LINEAR_TASK_H_
