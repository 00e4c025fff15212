// Products of many positions, at every size where panels and tiles end.

#include <cstddef>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/isas.h"

namespace sparse_matmul::internal {
namespace {

// With `groups`, the matrix is block diagonal.
Graph Layer(size_t rows, size_t cols, int positions, size_t groups) {
  std::vector<float> weights = RandomFloats(rows * cols, 1);
  for (size_t i = 0; i < weights.size(); ++i) {
    if (i / cols * groups / rows != i % cols * groups / cols) weights[i] = 0;
  }
  GraphBuilder builder;
  const int x = builder.AddInput("x", static_cast<int>(cols) * positions);
  const int y = builder.AddLinear(
      "layer", MakeLinear(weights, RandomFloats(rows, 2), positions), x);
  builder.AddOutput("y", rows % 2 == 0
                             ? builder.AddUnary("f", {UnaryFunction::kRelu}, y)
                             : y);
  return std::move(builder).Finish().value();
}

TEST(DensePanelsTest, FloatsAreRightAndIntegersHaveTheBitsOfTiles) {
  int turn = 0;
  for (const size_t rows : {1, 7, 8, 9, 16, 20, 24, 31, 40, 56, 64, 70, 150}) {
    for (const int positions : {2, 3, 4, 7, 9, 13, 50, 101}) {
      const size_t cols = 5 + ++turn % 7 * 9;
      SCOPED_TRACE(testing::Message()
                   << rows << "x" << cols << ", " << positions);
      const Graph graph = Layer(rows, cols, positions, turn % 5 == 0 ? 2 : 1);
      const std::vector<float> inputs = RandomFloats(cols * positions, turn);
      const std::vector<double> exact = RunExactly(graph, inputs);
      const Model floats = LoadAs(graph, ElementType::kFloat32);
      const Model fixed = LoadAs(graph, ElementType::kFixed16);
      const std::vector<float> bits = RunModel(fixed, inputs);
      csrblocksparse::test::ForEachIsa([&] {
        const int threads = turn % 4 == 0 ? 2 : 1;
        EXPECT_GT(SnrDb(exact, RunModel(floats, inputs, threads)), 115);
        EXPECT_EQ(RunModel(fixed, inputs, threads), bits);
      });
    }
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
