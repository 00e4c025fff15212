#include "layers/model/graph/fixed16.h"

#include <cmath>
#include <cstddef>
#include <limits>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/graph/encode.h"
#include "tests/layers/model/graph/gaussian.h"
#include "tests/support/float_matrix.h"
#include "tests/support/status_matchers.h"
#include "tools/compress/snr.h"

namespace sparse_matmul::internal {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::Gt;
using ::testing::Lt;

// Also checks the promises of a Matrix, among them that no sum can wrap.
Matrix ValidFixed16(const BlockCsr& weights) {
  Matrix matrix = ToFixed16(weights);
  Graph graph{{weights.cols, weights.rows}, {{"x", 0}}, {{"y", 1}}, {}, {}};
  graph.nodes.push_back(
      {"layer", {0}, {1}, Linear{matrix, std::vector<float>(weights.rows)}});
  EXPECT_THAT(Validate(graph), IsOk());
  return matrix;
}

double RoundingSnr(const BlockCsr& weights) {
  return SnrDb({weights, {}, 0, {}}, ValidFixed16(weights));
}

TEST(Fixed16Test, IsValidAndPreciseForEveryShape) {
  for (const BlockShape block : kBlockShapes) {
    if (block.two_four) continue;  // These weights are dense.
    for (const size_t rows : {1, 3, 17}) {
      for (const int cols : {1, 2, 3, 17, 65, 257, 1024}) {
        EXPECT_GT(RoundingSnr(FloatMatrix(cols, Gaussian(rows * cols), block)),
                  65)
            << rows << "x" << cols;
      }
    }
  }
}

TEST(Fixed16Test, GivesTheInputFewerBitsAsRowsGrow) {
  const auto limit = [](int cols) {
    return ValidFixed16(FloatMatrix(cols, Gaussian(cols), {1, 4})).input_limit;
  };
  EXPECT_GT(limit(4), 25000);
  EXPECT_THAT(limit(256), AllOf(Gt(6000), Lt(10000)));
  EXPECT_THAT(limit(65536), AllOf(Gt(400), Lt(600)));
}

TEST(Fixed16Test, RowsOfEqualWeightsNeitherWrapNorDrift) {
  for (int cols = 1; cols < 20000; cols += cols / 4 + 1) {
    EXPECT_GT(RoundingSnr(FloatMatrix(cols, std::vector(cols, -0.7F), {1, 4})),
              120)
        << cols;
  }
}

TEST(Fixed16Test, PrecisionDoesNotDependOnMagnitude) {
  for (const float deviation : {1e-32F, 1e-10F, 1e10F, 1e37F}) {
    EXPECT_GT(RoundingSnr(FloatMatrix(64, Gaussian(256, deviation))), 75);
  }
  const std::vector<float> largest(64, std::numeric_limits<float>::max());
  EXPECT_GT(RoundingSnr(FloatMatrix(16, largest)), 120);
}

TEST(Fixed16Test, AQuietRowKeepsItsPrecisionBesideALoudOne) {
  const Matrix matrix = ValidFixed16(FloatMatrix(2, {1e9, 3e8, 1e-9, 3e-10}));
  EXPECT_NEAR(DecodeRow(matrix, 1)[1], 3e-10, 1e-13);
}

TEST(Fixed16Test, ZeroAndDenormalRowsBecomeZerosWithNormalScales) {
  const Matrix matrix =
      ValidFixed16(FloatMatrix(2, {0, -0.0F, 1e-45F, -1e-41F}));
  EXPECT_THAT(matrix.weights.values, Each(0));
  for (const float scale : matrix.row_scales) EXPECT_TRUE(std::isnormal(scale));
}

}  // namespace

}  // namespace sparse_matmul::internal
