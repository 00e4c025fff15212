// Measures how unevenly a float32 matrix's weights are sized. They are all that
// a file says about the sizes of its inputs.

#ifndef LAYERS_MODEL_PRECISION_WEIGHT_SPREAD_H_
#define LAYERS_MODEL_PRECISION_WEIGHT_SPREAD_H_

#include <limits>
#include <vector>

#include "layers/model/ops/operations.h"

namespace sparse_matmul::internal {

struct WeightSpread {
  // A typical column over the weakest, whose input may be that much louder than
  // the others and still count for no more. Infinite if a column is empty.
  double columns = 1;
  // In the worst row, the largest weight over the RMS of all but the largest
  // few. The rest are rounded that much more coarsely, which shows when the
  // inputs of those few are idle.
  double outlier = 1;
  // The RMS of the bias. A large one cancels an offset in the inputs, but not
  // the error of rounding them beside it.
  double bias = 0;
  // The median over the rows of the sum of their weights, beside the root of
  // the sum of their squares. Filters that sum to zero likewise cancel an
  // offset.
  double row_sum = 1;
  // The least RMS of a column, or of a row without its largest few.
  double faintest = std::numeric_limits<double>::infinity();
  double largest = 0;  // Of all the magnitudes.
};

WeightSpread MeasureSpread(const Linear& layer);

// Scales up the weak columns of float32 `weights` until they match the others.
// Returns the powers of two that undo this, with zero for an empty column.
std::vector<float> EvenOutColumns(BlockCsr& weights);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PRECISION_WEIGHT_SPREAD_H_
