#include "tools/compress/prune.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "layers/files/little_endian.h"

namespace sparse_matmul::internal {
namespace {

std::vector<double> BlockStrengths(const BlockCsr& matrix) {
  const int height = matrix.block.height;
  const int width = matrix.block.width;
  const size_t area = matrix.block.area();
  std::vector<double> strengths(matrix.block_cols.size());
  for (int r = 0; r < matrix.block_rows(); ++r) {
    for (int32_t b = matrix.row_starts[r]; b < matrix.row_starts[r + 1]; ++b) {
      for (size_t i = b * area; i < (b + 1) * area; ++i) {
        const double weight = LoadLittleEndian<float>(matrix.values.data(), i);
        strengths[b] += weight * weight;
      }
      strengths[b] /=
          std::min(height, matrix.rows - r * height) *
          std::min(width, matrix.cols - matrix.block_cols[b] * width);
    }
  }
  return strengths;
}

// Marks the `count` strongest blocks, or all but the zero ones if that is
// fewer.
std::vector<bool> MarkStrongest(const std::vector<double>& strengths,
                                size_t count) {
  std::vector<uint32_t> blocks;
  for (uint32_t b = 0; b < strengths.size(); ++b) {
    if (strengths[b] > 0) blocks.push_back(b);
  }
  if (count < blocks.size()) {
    std::nth_element(
        blocks.data(), &blocks[count], blocks.data() + blocks.size(),
        [&](uint32_t a, uint32_t b) {
          return strengths[a] != strengths[b] ? strengths[a] > strengths[b]
                                              : a < b;
        });
    blocks.resize(count);
  }
  std::vector<bool> marked(strengths.size());
  for (const uint32_t b : blocks) marked[b] = true;
  return marked;
}

}  // namespace

BlockCsr Prune(const BlockCsr& matrix, double sparsity) {
  const int64_t all_blocks = CountPlaces(matrix);
  const int64_t absent =
      std::llround(sparsity * static_cast<double>(all_blocks));
  return KeepBlocks(matrix,
                    MarkStrongest(BlockStrengths(matrix),
                                  std::max<int64_t>(all_blocks - absent, 1)));
}

int64_t CountPlaces(const BlockCsr& matrix) {
  return int64_t{matrix.block_rows()} *
         DivideRoundingUp(matrix.cols, matrix.block.width);
}

BlockCsr KeepBlocks(const BlockCsr& matrix, const std::vector<bool>& kept) {
  BlockCsr pruned{matrix.type, matrix.rows, matrix.cols, matrix.block,
                  {0},         {},          {}};
  const size_t block_bytes = matrix.block.area() * sizeof(float);
  for (int r = 0; r < matrix.block_rows(); ++r) {
    for (int32_t b = matrix.row_starts[r]; b < matrix.row_starts[r + 1]; ++b) {
      if (!kept[b]) continue;
      const uint8_t* block = &matrix.values[b * block_bytes];
      pruned.block_cols.push_back(matrix.block_cols[b]);
      pruned.values.insert(pruned.values.end(), block, block + block_bytes);
    }
    pruned.row_starts.push_back(static_cast<int32_t>(pruned.block_cols.size()));
  }
  return pruned;
}

}  // namespace sparse_matmul::internal
