// MaskedSparseMatrix, and the blocks that CsrBlockSparseMatrix finds in one.

#include <algorithm>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "sparse_matmul/layers/csr_blocksparse_matrix.h"
#include "sparse_matmul/layers/masked_sparse_matrix.h"
#include "tests/support/generators.h"

namespace csrblocksparse::test {
namespace {

using Matrix = CsrBlockSparseMatrix<float, float>;

Matrix MatrixWith(const Mask& mask) {
  const std::vector<float> ones(mask.kept.size(), 1);
  return Matrix(MaskedSparseMatrix<float>(mask.rows, mask.cols,
                                          mask.kept.data(), ones.data()));
}

std::pair<int, int> BlockOf(const Matrix& matrix) {
  return {matrix.block_height(), matrix.block_width()};
}

TEST(MaskedSparseMatrixTest, DrawsWholeBlocksOfValuesWithinOne) {
  const MaskedSparseMatrix<float> matrix(250, 130, 0.7F, 8, 4);
  EXPECT_NEAR(matrix.sparsity(), 0.7, 0.05);
  for (int cell = 0; cell < 250 * 130; ++cell) {
    const int corner = cell / 130 / 8 * 8 * 130 + cell % 130 / 4 * 4;
    ASSERT_EQ(matrix.mask()[cell], matrix.mask()[corner]);
    ASSERT_EQ(matrix.values()[cell] != 0, matrix.mask()[cell] != 0);
  }
  const auto [min, max] =
      std::minmax_element(matrix.values().begin(), matrix.values().end());
  EXPECT_NEAR(*min, -0.99, 0.01);
  EXPECT_NEAR(*max, 0.99, 0.01);
}

TEST(MaskedSparseMatrixTest, SparsityRunsFromDenseAtMinusOneToEmptyAtOne) {
  EXPECT_EQ(MaskedSparseMatrix<float>(30, 30, -1).sparsity(), 0);
  EXPECT_EQ(MaskedSparseMatrix<float>(30, 30, 0).sparsity(), 0);
  EXPECT_EQ(MaskedSparseMatrix<float>(30, 30, 1).sparsity(), 1);
}

TEST(MaskedSparseMatrixTest, NegativeZeroInAMaskDropsTheWeight) {
  const float mask[] = {1, -0.0F, 0, -2};
  const float values[] = {5, 6, 7, 8};
  const MaskedSparseMatrix<float> matrix(2, 2, mask, values);
  EXPECT_EQ(matrix.mask(), (std::vector{1, 0, 0, 1}));
  EXPECT_EQ(matrix.values(), (std::vector<float>{5, 0, 0, 8}));
}

TEST(MaskedSparseMatrixTest, CastWeightsRoundsThroughAnotherType) {
  const int mask[] = {1, 1};
  const float values[] = {0.3F, 1e6F};
  MaskedSparseMatrix<float> matrix(1, 2, mask, values);
  matrix.CastWeights<fixed16<13>>();
  EXPECT_EQ(matrix.values(), (std::vector{0.25F, 8191.75F}));
}

TEST(MaskedSparseMatrixDeathTest, MisuseAbortsWithAMessage) {
  EXPECT_DEATH_IF_SUPPORTED(MaskedSparseMatrix<float>(-1, 4, 0),
                            "size is negative");
  EXPECT_DEATH_IF_SUPPORTED(MaskedSparseMatrix<float>(4, 4, 0, 0, 4),
                            "block is empty");
}

TEST(BlockShapeTest, EachShapeIsDetectedEvenIfItDoesNotDivideTheMatrix) {
  Random random;
  for (const Block block : kBlocks) {
    for (const double density : {0.05, 0.2, 0.5}) {
      for (const int size : {128, 131}) {
        const Mask mask = BlockMask(size, size, block, density, random);
        const Matrix matrix = MatrixWith(mask);
        EXPECT_EQ(BlockOf(matrix), std::pair(block.height, block.width))
            << "density " << density << ", size " << size;
        const auto zeros = std::count(mask.kept.begin(), mask.kept.end(), 0);
        EXPECT_NEAR(matrix.sparsity() * size * size, zeros, 0.1);
      }
    }
  }
}

TEST(BlockShapeTest, MasksThatEveryShapeFitsAreFourByFour) {
  for (const Mask& mask :
       {FullMask(64, 64), FullMask(2, 6), BlockDiagonalMask(192, 128, 64),
        MaskWhere(32, 32, [](int, int) { return false; })}) {
    EXPECT_EQ(BlockOf(MatrixWith(mask)), std::pair(4, 4))
        << mask.rows << "x" << mask.cols;
  }
}

}  // namespace
}  // namespace csrblocksparse::test
