// Which axes of a product's operands go together, and what shape results.

#ifndef NUMERICS_DENSE_SHAPES_H_
#define NUMERICS_DENSE_SHAPES_H_

#include <cstdint>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "sparse_matmul/matmul.h"
#include "sparse_matmul/numerics/tensor.h"

namespace sparse_matmul::internal::dense {

template <typename T>
using PerAxis = absl::InlinedVector<T, kMaxTensorRank>;

// An index of the product, and the axis that it is in each array.
struct Index {
  static constexpr int kAbsent = -1;

  int64_t size = 1;
  int x = kAbsent;
  int y = kAbsent;
  int out = kAbsent;
};

struct Shapes {
  PerAxis<Index> batch;
  Index rows;
  Index depth;
  Index cols;
  PerAxis<int64_t> result;  // After `perm`. Its size fits int64_t.
};

// Fills `shapes`, which is new. An error shows both `x` and `y`.
absl::Status MatchShapes(absl::Span<const int64_t> x,
                         absl::Span<const int64_t> y,
                         const MatMulOptions& options, Shapes& shapes);

}  // namespace sparse_matmul::internal::dense

#endif  // NUMERICS_DENSE_SHAPES_H_
