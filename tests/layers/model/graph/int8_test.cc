#include "layers/model/graph/int8.h"

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/graph/graph.h"
#include "numerics/kernels/kernel_table.h"
#include "tests/layers/model/graph/gaussian.h"
#include "tests/support/float_matrix.h"
#include "tests/support/status_matchers.h"
#include "tools/compress/snr.h"

namespace sparse_matmul::internal {
namespace {

// Also checks the promises of a Matrix, and that no pair would saturate.
Matrix ValidInt8(const BlockCsr& weights) {
  Matrix matrix = ToInt8(weights, ElementType::kInt8);
  Graph graph{{weights.cols, weights.rows}, {{"x", 0}}, {{"y", 1}}, {}, {}};
  graph.nodes.push_back(
      {"layer", {0}, {1}, Linear{matrix, std::vector<float>(weights.rows)}});
  EXPECT_THAT(Validate(graph), IsOk());
  for (int row = 0; row < weights.rows; ++row) {
    std::vector<int> pairs(DivideRoundingUp(weights.cols, 2));
    ForEachInRow(matrix.weights, row, [&](int col, const uint8_t* element) {
      pairs[col / 2] += static_cast<int8_t>(*element);
    });
    for (const int sum : pairs) EXPECT_LE(std::abs(sum), kMaxPairSum);
  }
  return matrix;
}

double RoundingSnr(const BlockCsr& weights) {
  Matrix exact;
  exact.weights = weights;
  return SnrDb(exact, ValidInt8(weights));
}

TEST(Int8Test, IsValidAndPreciseForEveryShapeAndMagnitude) {
  for (const BlockShape block : kBlockShapes) {
    if (block.two_four) continue;  // These weights are dense.
    for (const int cols : {1, 2, 3, 17, 65, 257}) {
      for (const float deviation : {1e-32F, 1.0F, 1e37F}) {
        EXPECT_GT(RoundingSnr(
                      FloatMatrix(cols, Gaussian(17 * cols, deviation), block)),
                  39)
            << cols << " columns of " << deviation;
      }
    }
  }
}

TEST(Int8Test, TheLargestFloatsKeepAFiniteScale) {
  const std::vector<float> largest(64, std::numeric_limits<float>::max());
  EXPECT_GT(RoundingSnr(FloatMatrix(16, largest)), 120);
}

TEST(Int8Test, OnlyRowsThatCouldWrapLowerTheInputLimit) {
  const auto limit = [](int cols) {
    std::vector<float> row(cols, 1);
    for (int col = 0; col < cols; col += 2) row[col] = -1;
    return ValidInt8(FloatMatrix(cols, row, {1, 4})).input_limit;
  };
  EXPECT_EQ(limit(133144), 127);
  EXPECT_EQ(limit(133145), 126);
}

TEST(Int8Test, ZeroAndDenormalRowsBecomeZerosWithNormalScales) {
  const Matrix matrix = ValidInt8(FloatMatrix(2, {0, -0.0F, 1e-45F, -1e-41F}));
  EXPECT_THAT(matrix.weights.values, testing::Each(0));
  for (const float scale : matrix.row_scales) EXPECT_TRUE(std::isnormal(scale));
}

}  // namespace
}  // namespace sparse_matmul::internal
