#include "layers/model/graph/structure.h"

#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/graph/encode.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/float_matrix.h"

namespace sparse_matmul::internal {
namespace {

using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr int kCols = 64;

// One block in five, and with `diagonal` each element at row % kCols as well.
std::vector<float> Pattern(int rows, BlockShape block, bool diagonal) {
  std::vector<float> values = RandomFloats(rows * kCols, 1);
  for (int row = 0; row < rows; ++row) {
    for (int col = 0; col < kCols; ++col) {
      const bool in_block =
          (row / block.height + 2 * (col / block.width)) % 5 == 0;
      if (!in_block && !(diagonal && col == row % kCols))
        values[row * kCols + col] = 0;
    }
  }
  return values;
}

// Also checks that no weight changed.
Matrix Structure(const std::vector<float>& values) {
  Matrix matrix = FindStructure(FloatMatrix(kCols, values));
  std::vector<float> decoded;
  for (int row = 0; row < matrix.weights.rows; ++row) {
    const std::vector<double> line = DecodeRow(matrix, row);
    decoded.insert(decoded.end(), line.begin(), line.end());
  }
  EXPECT_EQ(decoded, values);
  return matrix;
}

TEST(StructureTest, FindsTheSameBlocksWithADiagonalAsWithout) {
  for (const BlockShape block : {BlockShape{4, 4}, {8, 4}, {16, 1}, {1, 4}}) {
    const Matrix plain = Structure(Pattern(3 * kCols, block, false));
    const Matrix split = Structure(Pattern(3 * kCols, block, true));
    EXPECT_THAT(plain.diagonal, IsEmpty());
    EXPECT_THAT(split.diagonal, SizeIs(3 * kCols));
    EXPECT_EQ(split.weights.block, block);
    EXPECT_EQ(split.weights.block_cols, plain.weights.block_cols);
  }
}

TEST(StructureTest, LeavesTheDiagonalWhereNoBlocksWouldGo) {
  std::vector<float> identity(kCols * kCols);
  for (int i = 0; i < kCols; ++i) identity[i * kCols + i] = 1;
  for (const std::vector<float>& values :
       {RandomFloats(kCols * kCols, 2), identity,
        std::vector<float>(kCols * kCols), Pattern(kCols, {1, 1}, true),
        Pattern(kCols + 4, {4, 4}, true)}) {
    EXPECT_THAT(Structure(values).diagonal, IsEmpty());
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
