#include "sparse_matmul/internal/block_csr.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "layers/files/little_endian.h"

namespace sparse_matmul::internal {
namespace {

// Builds a matrix from `for_each_in_row(row, visit)`, which must call
// `visit(col, element)` for each element to store.
template <typename RowReader>
BlockCsr Build(ElementType type, int rows, int cols, BlockShape block,
               RowReader for_each_in_row) {
  BlockCsr matrix{type, rows, cols, block, {0}, {}, {}};
  const size_t size = SizeOf(type);
  // The latest block in each block column.
  std::vector<int32_t> latest(DivideRoundingUp(cols, block.width), -1);
  for (int top = 0; top < rows; top += block.height) {
    const int bottom = std::min(top + block.height, rows);
    const int32_t first = matrix.row_starts.back();
    for (int row = top; row < bottom; ++row) {
      for_each_in_row(row, [&](int col, const uint8_t* /*element*/) {
        if (latest[col / block.width] >= first) return;
        latest[col / block.width] = first;
        matrix.block_cols.push_back(col / block.width);
      });
    }
    std::sort(matrix.block_cols.begin() + first, matrix.block_cols.end());
    const auto last = static_cast<int32_t>(matrix.block_cols.size());
    matrix.row_starts.push_back(last);
    for (int32_t b = first; b < last; ++b) latest[matrix.block_cols[b]] = b;

    matrix.values.resize(size * block.area() * last);
    for (int row = top; row < bottom; ++row) {
      for_each_in_row(row, [&](int col, const uint8_t* element) {
        const size_t b = latest[col / block.width];
        const size_t line = b * block.height + (row - top);
        std::memcpy(
            &matrix.values[(line * block.width + col % block.width) * size],
            element, size);
      });
    }
  }
  return matrix;
}

// The cells of a block that lie inside the matrix, and can hold a weight.
int CellsInside(int rows, int cols, BlockShape block, int top, int left) {
  return std::min(block.height, rows - top) *
         std::min(block.two_four ? 2 : block.width, cols - left);
}

struct Cover {
  int64_t blocks = 0;
  int64_t cells = 0;

  // An index weighs half as much as a weight.
  int64_t cost() const { return 2 * cells + blocks; }
};

Cover CoverMask(int rows, int cols, absl::Span<const uint8_t> mask,
                BlockShape block) {
  Cover cover;
  std::vector<uint8_t> used(cols);
  for (int top = 0; top < rows; top += block.height) {
    std::fill(used.begin(), used.end(), 0);
    for (int row = top; row < std::min(top + block.height, rows); ++row) {
      const uint8_t* line = mask.data() + static_cast<size_t>(row) * cols;
      for (int col = 0; col < cols; ++col) used[col] |= line[col];
    }
    for (int left = 0; left < cols; left += block.width) {
      const int right = std::min(left + block.width, cols);
      if (*std::max_element(used.begin() + left, used.begin() + right) != 0) {
        ++cover.blocks;
        cover.cells += CellsInside(rows, cols, block, top, left);
      }
    }
  }
  return cover;
}

}  // namespace

double BlockCsr::density() const {
  if (rows == 0 || cols == 0) return 0;
  int64_t cells = 0;
  for (int r = 0; r < block_rows(); ++r) {
    for (int32_t b = row_starts[r]; b < row_starts[r + 1]; ++b) {
      cells += CellsInside(rows, cols, block, r * block.height,
                           block_cols[b] * block.width);
    }
  }
  return static_cast<double>(cells) / rows / cols;
}

size_t BlockCsr::bytes() const {
  const size_t weights =
      block.two_four ? values.size() / 2 + block_cols.size() * sizeof(uint16_t)
                     : values.size();
  return (row_starts.size() + block_cols.size()) * sizeof(int32_t) + weights;
}

BlockShape DetectBlockShape(int rows, int cols,
                            absl::Span<const uint8_t> mask) {
  constexpr BlockShape kDefault = kBlockShapes[0];
  BlockShape best = kDefault;
  const Cover by_default = CoverMask(rows, cols, mask, kDefault);
  int64_t best_cost = by_default.cost();
  bool all_shapes_fit = true;
  for (const BlockShape block : absl::MakeSpan(kBlockShapes).subspan(1)) {
    if (block.two_four) continue;
    const Cover cover = CoverMask(rows, cols, mask, block);
    if (block.height > kDefault.height && cover.cells != by_default.cells) {
      all_shapes_fit = false;
    }
    if (cover.cost() < best_cost) {
      best = block;
      best_cost = cover.cost();
    }
  }
  return all_shapes_fit && best.height > kDefault.height ? kDefault : best;
}

BlockCsr ToBlockCsr(const DenseView& dense, BlockShape block) {
  const auto* values = static_cast<const uint8_t*>(dense.values);
  const size_t size = SizeOf(dense.type);
  return Build(dense.type, dense.rows, dense.cols, block,
               [&](int row, auto visit) {
                 size_t cell = static_cast<size_t>(row) * dense.cols;
                 for (int col = 0; col < dense.cols; ++col, ++cell) {
                   if (dense.mask[cell] != 0) visit(col, values + cell * size);
                 }
               });
}

BlockCsr Submatrix(const BlockCsr& matrix, Range rows, Range cols,
                   BlockShape block) {
  return Build(
      matrix.type, rows.size(), cols.size(), block, [&](int row, auto visit) {
        ForEachInRow(matrix, rows.begin + row, [&](int col, const uint8_t* at) {
          if (cols.contains({col, col + 1})) visit(col - cols.begin, at);
        });
      });
}

BlockCsr Widened(const BlockCsr& matrix) {
  BlockCsr wide = matrix;
  wide.values.resize(2 * matrix.values.size());
  if (matrix.type == ElementType::kFloat16) {
    std::vector<float> floats(matrix.values.size() / SizeOf(matrix.type));
    ToFloats({matrix.type}, matrix.values.data(), floats.size(), floats.data());
    wide.type = ElementType::kFloat32;
    FromFloats(floats.data(), floats.size(), {wide.type}, wide.values.data());
    return wide;
  }
  wide.type = ElementType::kFixed16;
  for (size_t i = 0; i < matrix.values.size(); ++i) {
    StoreLittleEndian<int16_t>(static_cast<int8_t>(matrix.values[i]),
                               wide.values.data(), i);
  }
  return wide;
}

BlockCsr StackRows(const BlockCsr& matrix, absl::Span<const Range> ranges) {
  std::vector<int> rows;
  for (const auto [begin, end] : ranges) {
    for (int row = begin; row < end; ++row) rows.push_back(row);
  }
  return Build(
      matrix.type, static_cast<int>(rows.size()), matrix.cols, matrix.block,
      [&](int row, auto visit) { ForEachInRow(matrix, rows[row], visit); });
}

}  // namespace sparse_matmul::internal
