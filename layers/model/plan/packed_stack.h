// The channels of a stack, given their rows and grouped into tasks.

#ifndef LAYERS_MODEL_PLAN_PACKED_STACK_H_
#define LAYERS_MODEL_PLAN_PACKED_STACK_H_

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "numerics/kernels/stack_operands.h"
#include "sparse_matmul/internal/aligned_vector.h"

namespace sparse_matmul::internal {

struct Channels;

struct PackedStack {
  // A row that keeps its past.
  struct Ring {
    int head = 0;  // Which place is that of its newest steps.
    const std::vector<int32_t>* saved = nullptr;  // As `Channel::places`.
  };

  std::vector<RowTask> tasks;
  AlignedVector<float> weights;
  std::vector<Ring> rings;
  std::vector<std::pair<int32_t, float>> constants;  // With each one's row.
  size_t floats = 0;                                 // In all the rows.

  // As in RowPlaces, before the first step. The inputs' come first.
  AlignedVector<int32_t> places;
  AlignedVector<int32_t> ends;
  AlignedVector<int32_t> slots;
  int first_output = 0;  // Among the places.
};

// `channels` must outlive the result.
PackedStack PackStack(const Channels& channels);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_PLAN_PACKED_STACK_H_
