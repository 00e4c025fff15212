// A matrix that meets several columns in each step, packed as dense panels.

#ifndef LAYERS_MODEL_PLAN_DENSE_PANELS_H_
#define LAYERS_MODEL_PLAN_DENSE_PANELS_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "layers/tiling.h"
#include "numerics/kernels/kernel_table.h"
#include "sparse_matmul/internal/aligned_vector.h"

namespace sparse_matmul::internal {

class DensePanels {
 public:
  // Whether these kernels have panels for `matrix`, and they would be faster
  // than its `lanes` of tiles for so many columns at once.
  static bool Pay(const BlockCsr& matrix, const std::vector<Lane>& lanes,
                  int columns, const KernelTable& kernels);

  // `row_scales` is empty for float weights.
  DensePanels(const BlockCsr& matrix, const std::vector<float>& bias,
              const std::vector<float>& row_scales, const KernelTable& kernels);

  // `whole` has what concerns the columns. Integer ones have room for whole
  // words of inputs. The inputs outside `cols` are zeros.
  void Multiply(const PanelOperands& whole, Range cols) const;

 private:
  struct Panel {
    Range rows;
    Range cols;  // They cover its weights, in whole steps.
    int step_cols = 1;
    int padded_rows = 0;
    size_t offset = 0;  // Of its bytes.
  };

  static std::vector<Panel> Cut(const BlockCsr& matrix,
                                const PanelKernel& kernel);

  PanelKernel kernel_;
  size_t element_bytes_;
  std::vector<Panel> panels_;
  AlignedVector<uint8_t> weights_;
  AlignedVector<float> bias_;
  AlignedVector<float> row_scales_;
  AlignedVector<int32_t> corrections_;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PLAN_DENSE_PANELS_H_
