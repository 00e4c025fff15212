// Some units of a cell whose recurrent product is fused with its gates.

#ifndef LAYERS_MODEL_PLAN_PACKED_CELL_H_
#define LAYERS_MODEL_PLAN_PACKED_CELL_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "layers/model/ops/operations.h"
#include "layers/model/run/input_scaler.h"
#include "layers/packed_rows.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/aligned_vector.h"

namespace sparse_matmul::internal {

// Whether `recurrent` suits the fused kernels, for a cell of `units`. It must
// be nearly dense, or made of dense blocks that all gates share.
bool CanFuse(const Matrix& recurrent, int units, const KernelTable& kernels);

// Several sequences are faster as a batch of one product.
inline bool FusesScan(const Scan& scan, const KernelTable& kernels) {
  return scan.batch == 1 &&
         CanFuse(scan.recurrent.matrix, scan.units(), kernels);
}

class PackedCell {
 public:
  // `recurrent` gives the h terms, and `thin`, if not null, the x terms. Both
  // must outlive this.
  PackedCell(const Linear& recurrent, const Linear* thin, int units, Range part,
             const KernelTable& kernels);

  // It reads no other inputs of `recurrent`.
  Range columns() const { return columns_; }

  size_t scratch_bytes() const {
    return scaler_.has_value() ? scaler_->size_in_bytes() : 0;
  }

  // `cell` starts at the first unit of the part. It has no h terms, and no x
  // terms if there is a thin product.
  void Run(const CellOperands& cell, const float* input,
           const float* thin_input, uint8_t* scratch, Sweep sweep) const;

 private:
  const BlockCsr& weights() const { return recurrent_.matrix.weights; }

  void AppendWeights(const BlockCsr& matrix, Range units, Range cols,
                     bool by_column);
  // Appends a vector for each gate, with `value(row)` for each of `units`.
  template <typename Function>
  void AppendWords(Range units, Function value);

  const Linear& recurrent_;

  const int units_;
  int group_units_ = 0;
  std::optional<InputScaler> scaler_;  // For integer weights.
  FusedCellKernel kernel_;
  Range columns_;
  int thin_cols_ = 0;
  bool thin_bias_ = false;  // Stored as a first column, unless it is zero.
  std::vector<CellGroup> groups_;
  AlignedVector<uint8_t> bytes_;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PLAN_PACKED_CELL_H_
