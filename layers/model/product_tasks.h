// The tasks that multiply by packed weights, which must outlive them. Each does
// all the columns of its frame in one pass over those weights.

#ifndef LAYERS_MODEL_PRODUCT_TASKS_H_
#define LAYERS_MODEL_PRODUCT_TASKS_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "layers/model/packed_linear.h"
#include "layers/model/task.h"
#include "numerics/kernels/kernel_table.h"

namespace sparse_matmul::internal {

// Writes the bands end to end, for each position.
struct LinearTask {
  const PackedLinear* weights = nullptr;
  Location input;
  Location output;  // Of the first band.

  void operator()(const Frame& frame) const;
};

// A Select. With weights, whose bands are single rows, it picks from their
// product with the input and computes no other rows.
struct SelectTask {
  const PackedLinear* weights = nullptr;
  Location input;
  Location indices;
  Placed output;
  int run = 0;

  void operator()(const Frame& frame) const;
};

// Some units of a cell, a band at a time. It can compute each band's terms just
// before its gates, so that they never leave the level 1 cache.
struct CellTask {
  struct Terms {
    enum class Layout {
      kByGate,   // As the graph defines them.
      kByBand,   // As a LinearTask writes them.
      kOneBand,  // Not there yet: each band in turn is computed into `at`.
    };

    Layout layout = Layout::kByGate;
    Location at;
    const PackedLinear* weights = nullptr;  // For kOneBand, as is the next.
    Location input;
  };

  CellKernel kernel = nullptr;
  int gates = 0;
  int units = 0;
  std::vector<Range> bands;
  Terms x;
  Terms h;
  std::optional<Location> addend;
  Location state;
  Location hidden;
  Location new_cell;

  void operator()(const Frame& frame) const;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PRODUCT_TASKS_H_
