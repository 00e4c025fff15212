#include "layers/model/graph/grid.h"

#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "sparse_matmul/model_builder.h"

namespace sparse_matmul::internal {
namespace {

constexpr int kRows = 64;
constexpr int kCols = 96;

// Each row has both ends of the range, and a scale of its own.
std::vector<float> Quantised(int lowest, int highest) {
  std::minstd_rand random(7);
  std::vector<float> weights;
  for (int i = 0; i < kRows * kCols; ++i) {
    const int row = i / kCols;
    const int any =
        lowest + static_cast<int>(random() % (highest - lowest + 1));
    const int integer = i % kCols < 2 ? lowest : i % kCols < 4 ? highest : any;
    weights.push_back(static_cast<float>(integer) *
                      (0.0013F * static_cast<float>(row + 1)));
  }
  return weights;
}

BlockCsr AsMatrix(const std::vector<float>& weights) {
  return MakeLinear(weights, std::vector<float>(kRows)).matrix.weights;
}

TEST(GridTest, FindsTheRangeOfTheIntegers) {
  const Grid grid = FindGrid(AsMatrix(Quantised(-128, 127))).value_or(Grid());
  EXPECT_EQ(grid.lowest, -128);
  EXPECT_EQ(grid.highest, 127);
  EXPECT_TRUE(grid.FitsIn(ElementType::kInt8x16));
  EXPECT_FALSE(grid.FitsIn(ElementType::kInt8));
}

TEST(GridTest, OtherWeightsHaveNone) {
  std::vector<float> weights = Quantised(-127, 127);
  weights.back() += 1e-3F;
  EXPECT_FALSE(FindGrid(AsMatrix(weights)).has_value());
  EXPECT_FALSE(FindGrid(AsMatrix(Quantised(-1, 1))).has_value());
}

// Inputs of 1 and -1 are not rounded, so only the weights could be.
TEST(GridTest, AModelMultipliesByExactlyThoseWeights) {
  struct Case {
    WeightType type;
    int lowest;
    int highest;
  };
  for (const auto [type, lowest, highest] :
       {Case{WeightType::kInt8, -127, 127},
        {WeightType::kInt8x16, -128, 127},
        {WeightType::kFixed16, -30, 225}}) {
    const std::vector<float> weights = Quantised(lowest, highest);
    ModelBuilder builder;
    builder.AddOutput("y", builder.AddLinear("w", {kRows, kCols, weights, {}},
                                             builder.AddInput("x", kCols)));
    Stream stream = builder.Build(type).value().NewStream().value();
    std::vector<float> x(kCols);
    for (int i = 0; i < kCols; ++i) x[i] = i % 5 < 2 ? -1 : 1;
    std::vector<float> y(kRows);
    ASSERT_EQ(stream.Step(x, absl::MakeSpan(y)), StepResult::kOk);
    for (int row = 0; row < kRows; ++row) {
      double sum = 0;
      for (int i = 0; i < kCols; ++i)
        sum += double{weights[row * kCols + i]} * x[i];
      EXPECT_NEAR(y[row], sum, 1e-5 * (row + 1)) << lowest;
    }
  }
}

}  // namespace

}  // namespace sparse_matmul::internal
