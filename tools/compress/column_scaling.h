// Evens out a matrix's columns before they are rounded to a byte.
//
// An input is rounded beside the largest of its vector, and a weight beside the
// largest of its row. Both errors are about least if each column is scaled by
// the square root of its weights' norm over its input's spread. In int8x16 only
// the weights' error matters, so columns that hold their rows' largest are
// given more.

#ifndef TOOLS_COMPRESS_COLUMN_SCALING_H_
#define TOOLS_COMPRESS_COLUMN_SCALING_H_

#include <vector>

#include "absl/types/span.h"
#include "sparse_matmul/internal/block_csr.h"
#include "tools/compress/moments.h"

namespace sparse_matmul::internal {

// As in a Matrix. There are offsets only where they gain something.
struct ColumnScaling {
  std::vector<float> scales;
  std::vector<float> offsets;
};

// One for all of `readers`, which are float32 and multiply the same `inputs`.
ColumnScaling ChooseColumnScaling(absl::Span<const BlockCsr* const> readers,
                                  ElementType type, const Moments& inputs);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_COMPRESS_COLUMN_SCALING_H_
