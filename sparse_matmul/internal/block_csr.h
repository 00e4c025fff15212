// Block compressed sparse rows: the form in which weights are stored, shared
// and written to files. It belongs to no ISA and no thread count.

#ifndef SPARSE_MATMUL_INTERNAL_BLOCK_CSR_H_
#define SPARSE_MATMUL_INTERNAL_BLOCK_CSR_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "sparse_matmul/export.h"
#include "sparse_matmul/internal/number_format.h"
#include "sparse_matmul/internal/rounding.h"

namespace sparse_matmul::internal {

struct BlockShape {
  int height = 1;
  int width = 1;
  // Whether each row of a block has at most two weights that are not zero.
  bool two_four = false;

  constexpr int area() const { return height * width; }
  constexpr bool operator==(BlockShape other) const {
    return height == other.height && width == other.width &&
           two_four == other.two_four;
  }
};

inline constexpr BlockShape kTwoFour = {4, 4, true};

// The shapes that a model file may hold.
inline constexpr BlockShape kBlockShapes[] = {{4, 4}, {8, 4}, {16, 1},
                                              {1, 4}, {1, 1}, kTwoFour};

struct BlockCsr {
  ElementType type = ElementType::kFloat32;
  int rows = 0;  // The true sizes, which need not be multiples of the block.
  int cols = 0;
  BlockShape block;
  // Block row r owns blocks [row_starts[r], row_starts[r + 1]).
  std::vector<int32_t> row_starts = {0};
  // Each block's first column over `block.width`, ascending within a block row.
  std::vector<int32_t> block_cols;
  // `block.area()` elements of `type` for each block, row-major. Those past the
  // edge of the matrix are zero.
  std::vector<uint8_t> values;

  int block_rows() const { return DivideRoundingUp(rows, block.height); }

  // The share of the matrix that its blocks have weights for.
  SPARSE_MATMUL_EXPORT double density() const;

  // The size of its arrays in a file.
  SPARSE_MATMUL_EXPORT size_t bytes() const;
};

// A row-major matrix, borrowed.
struct DenseView {
  ElementType type = ElementType::kFloat32;
  int rows = 0;
  int cols = 0;
  const void* values = nullptr;
  absl::Span<const uint8_t> mask;  // Non-zero for each weight that is kept.
};

// The entry of kBlockShapes, other than kTwoFour, that covers a row-major mask
// most compactly. A few partly filled blocks do not change the answer. Masks
// that every shape fits, such as dense and block-diagonal ones, give 4x4.
SPARSE_MATMUL_EXPORT BlockShape
DetectBlockShape(int rows, int cols, absl::Span<const uint8_t> mask);

// Stores each block that has a kept weight. Its other weights become zero.
SPARSE_MATMUL_EXPORT BlockCsr ToBlockCsr(const DenseView& dense,
                                         BlockShape block);

// Calls `visit(col, element)` for the stored elements of one row, zeros
// included, from left to right. `element` points into `matrix.values`.
template <typename Visitor>
void ForEachInRow(const BlockCsr& matrix, int row, Visitor visit) {
  const size_t size = SizeOf(matrix.type);
  const int height = matrix.block.height;
  const int width = matrix.block.width;
  const int block_row = row / height;
  const int32_t end = matrix.row_starts[block_row + 1];
  for (int32_t b = matrix.row_starts[block_row]; b < end; ++b) {
    const int first = matrix.block_cols[b] * width;
    const size_t line = static_cast<size_t>(b) * height + row % height;
    for (int i = 0; i < width && first + i < matrix.cols; ++i) {
      visit(first + i, &matrix.values[(line * width + i) * size]);
    }
  }
}

// A half-open range of rows or columns.
struct Range {
  int begin = 0;
  int end = 0;

  constexpr int size() const { return end - begin; }
  constexpr bool contains(Range other) const {
    return begin <= other.begin && other.end <= end;
  }
};

// The least range that contains both, of which an empty one does not count.
constexpr Range Hull(Range a, Range b) {
  if (a.size() == 0 || b.size() == 0) return a.size() == 0 ? b : a;
  return {a.begin < b.begin ? a.begin : b.begin, a.end > b.end ? a.end : b.end};
}

// The given part of `matrix`, in blocks of shape `block`.
BlockCsr Submatrix(const BlockCsr& matrix, Range rows, Range cols,
                   BlockShape block);

// The same numbers: float16 as float32, and int8 or int8x16 as fixed16.
BlockCsr Widened(const BlockCsr& matrix);

// Some ranges of the rows of `matrix`, one below another.
BlockCsr StackRows(const BlockCsr& matrix, absl::Span<const Range> ranges);

}  // namespace sparse_matmul::internal

#endif  // SPARSE_MATMUL_INTERNAL_BLOCK_CSR_H_
