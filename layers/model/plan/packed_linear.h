// Some rows of a Linear, packed for the kernels, and any ReLU after them.

#ifndef LAYERS_MODEL_PLAN_PACKED_LINEAR_H_
#define LAYERS_MODEL_PLAN_PACKED_LINEAR_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "layers/model/ops/operations.h"
#include "layers/model/plan/dense_panels.h"
#include "layers/model/run/input_scaler.h"
#include "layers/packed_rows.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/aligned_vector.h"

namespace sparse_matmul::internal {

// The real weights of a thin matrix, column by column.
AlignedVector<float> FloatColumns(const BlockCsr& weights,
                                  const std::vector<float>& row_scales);

// The rows come in row groups, each of which can be computed alone.
class PackedLinear {
 public:
  // The input of a product, made ready for any number of its row groups.
  struct Call {
    const float* input;
    ptrdiff_t input_stride;
    int columns;
    float* halves;  // Room for their results, in a product that has them.
    float column_scales[kMaxColumns];
    ProductOperands operands;
  };

  // Each row group is some ascending, non-empty ranges of rows, whose results
  // it writes end to end. `linear` must outlive this. With several `positions`,
  // which are the columns that each step has, there is just one row group.
  // With `shared_input`, inputs come as passes/share_rounded_inputs leaves
  // them.
  PackedLinear(const Linear& linear,
               const std::vector<std::vector<Range>>& row_groups, bool relu,
               const KernelTable& kernels, PackFor use, int positions,
               bool shared_input = false);

  const Linear& linear() const { return linear_; }
  int row_groups() const { return static_cast<int>(row_groups_.size()); }

  int rows(int row_group) const { return row_groups_[row_group].rows; }

  // It reads no inputs but these.
  Range columns() const { return columns_; }

  size_t scratch_bytes() const;

  // Whether it can leave out inputs that are known to be zeros.
  bool can_skip_zeros() const;

  // The first row group, for any number of columns. Their inputs outside `cols`
  // are zeros. Unless `can_skip_zeros`, `cols` must be the matrix's whole
  // width.
  void Multiply(const float* input, ptrdiff_t input_stride, int columns,
                Range cols, float* output, ptrdiff_t output_stride,
                uint8_t* scratch, Sweep sweep) const;

  // The same in parts, for one position and at most kMaxColumns columns. `call`
  // points into `scratch` and into itself.
  void SetInput(const float* input, ptrdiff_t stride, int columns,
                uint8_t* scratch, Call& call) const;

  void Multiply(int row_group, Call& call, float* output, ptrdiff_t stride,
                Sweep sweep) const;

  // Starts fetching a short row group that will soon be multiplied.
  void Prefetch(int row_group) const {
    row_groups_[row_group].packed.Prefetch();
    __builtin_prefetch(row_groups_[row_group].bias.data());
    __builtin_prefetch(row_groups_[row_group].row_scales.data());
  }

 private:
  // Adjacent weights of the kept diagonal.
  struct DiagonalRun {
    int row;
    Range cols;
    int place;  // In the row group's output.
  };

  struct RowGroup {
    int rows = 0;
    PackedRows packed;
    std::optional<DensePanels> panels;  // In its place, for several columns.
    AlignedVector<float> thin_columns;  // Or for a thin matrix, or one row.
    AlignedVector<float> bias;          // By slot, as are the scales.
    AlignedVector<float> row_scales;
    std::vector<DiagonalRun> diagonal;
  };

  const BlockCsr& weights() const { return linear_.matrix.weights; }

  bool IsThin() const { return weights().cols <= kThinCols; }

  // Whether `Finish` does all the work.
  bool IsUnpacked() const { return IsThin() || is_one_row_; }

  RowGroup MakeRowGroup(const std::vector<Range>& ranges, PackFor use,
                        int positions);
  void Read(Range cols) { columns_ = Hull(columns_, cols); }
  // Points `operands` at some inputs as integers, and gives their `steps`.
  template <typename Operands>
  void RoundInputs(const float* input, ptrdiff_t stride, int columns,
                   uint8_t* scratch, Operands& operands, float* steps) const;
  bool HasHalves() const { return scaler_.has_value() && scaler_->halves(); }
  // Each half of an input is a column for the kernels. This adds their results.
  void MultiplyHalves(const RowGroup& rows, const Call& call,
                      Sweep sweep) const;
  void MultiplyPanels(const DensePanels& panels, PanelOperands operands,
                      Range cols, uint8_t* scratch) const;
  // What the product kernels leave undone.
  void Finish(const RowGroup& row_group, BinaryOperand input, Extent extent,
              float* output) const;

  const Linear& linear_;
  const KernelTable& kernels_;
  std::optional<InputScaler> scaler_;  // If the inputs become integers.
  bool shared_input_ = false;
  bool is_one_row_ = false;  // Of float32, short and dense.
  bool kernel_relu_ = false;
  bool later_relu_ = false;
  bool needs_finish_ = false;
  Range columns_;

  std::vector<RowGroup> row_groups_;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PLAN_PACKED_LINEAR_H_
