#include "tools/compress/prune.h"

#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/float_matrix.h"

namespace sparse_matmul::internal {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(PruneTest, KeepsTheStrongestBlocksOfTheWholeMatrix) {
  const BlockCsr pruned =
      Prune(FloatMatrix(2, {1, 2, -9, 8, 3, -7}, {1, 1}), 0.5);
  EXPECT_THAT(pruned.row_starts, ElementsAre(0, 0, 2, 3));
  EXPECT_THAT(pruned.block_cols, ElementsAre(0, 1, 1));
  EXPECT_EQ(pruned.values, FloatMatrix(3, {-9, 8, -7}, {1, 1}).values);
}

TEST(PruneTest, CountsZeroBlocksTowardsTheSparsity) {
  const BlockCsr matrix = FloatMatrix(4, {0, 3, -0.0F, 2}, {1, 1});
  EXPECT_THAT(Prune(matrix, 0).block_cols, ElementsAre(1, 3));
  EXPECT_THAT(Prune(matrix, 0.5).block_cols, ElementsAre(1, 3));
  EXPECT_THAT(Prune(matrix, 0.75).block_cols, ElementsAre(1));
}

TEST(PruneTest, KeepsTheFirstOfEquals) {
  const BlockCsr matrix = FloatMatrix(100, std::vector<float>(100, 1), {1, 1});
  EXPECT_THAT(Prune(matrix, 0.97).block_cols, ElementsAre(0, 1, 2));
}

TEST(PruneTest, JudgesAnEdgeBlockByTheWeightsItHas) {
  const BlockCsr matrix = FloatMatrix(5, {2, 2, 2, 2, 3}, {1, 4});
  EXPECT_THAT(Prune(matrix, 0.5).block_cols, ElementsAre(1));
}

TEST(PruneTest, RanksWeightsWhoseSquaresLeaveFloatRange) {
  EXPECT_THAT(Prune(FloatMatrix(2, {1e-44F, 1e-42F}, {1, 1}), 0.5).block_cols,
              ElementsAre(1));
  EXPECT_THAT(Prune(FloatMatrix(2, {1e37F, 1e38F}, {1, 1}), 0.5).block_cols,
              ElementsAre(1));
}

TEST(PruneTest, SparesTheLastBlockUnlessItIsZero) {
  EXPECT_THAT(Prune(FloatMatrix(1, {5}), 0.99).block_cols, ElementsAre(0));
  EXPECT_THAT(Prune(FloatMatrix(1, {0}), 0).block_cols, IsEmpty());
}

}  // namespace

}  // namespace sparse_matmul::internal
