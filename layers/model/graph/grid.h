// Finds the integers of weights that were quantised before they came here, so
// that they are not rounded again. A graph holds them as floats, and every pass
// that scales, moves or drops rows leaves each row on a grid.

#ifndef LAYERS_MODEL_GRAPH_GRID_H_
#define LAYERS_MODEL_GRAPH_GRID_H_

#include <optional>
#include <vector>

#include "layers/model/graph/matrix.h"

namespace sparse_matmul::internal {

// Each weight is a whole number of its row's steps.
struct Grid {
  std::vector<float> steps;
  int lowest = 0;  // Of those numbers. With a zero point they reach 255.
  int highest = 0;

  bool FitsIn(ElementType type) const {
    return IsInteger(type) && lowest >= -LargestNegative(type) &&
           highest <= (IsByte(type) ? kMaxInt8 : kMaxFixed16);
  }
};

// For finite float32 `weights`. There is none for a matrix that only selects or
// averages its inputs.
std::optional<Grid> FindGrid(const BlockCsr& weights);

// The same weights as integers of a `type` that they fit in.
Matrix KeepIntegers(const BlockCsr& weights, const Grid& grid, ElementType type,
                    InputType input);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_GRAPH_GRID_H_
