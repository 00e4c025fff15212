#include "tools/import/front/passes/fold_scales.h"

#include <utility>
#include <variant>
#include <vector>

#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"

namespace sparse_matmul::internal::importer {
namespace {

// ([3, 4] * x + [1, 2]) * scale + 10.
Graph Folded(const std::vector<float>& scale, bool product_is_output) {
  GraphBuilder builder;
  const int x = builder.AddInput("x", 1);
  const int product =
      builder.AddLinear("linear", MakeLinear({3, 4}, {1, 2}), x);
  const int scaled =
      builder.AddBinary("scale", BinaryFunction::kMultiply, product,
                        builder.AddConstant("scale", scale));
  builder.AddOutput("y",
                    builder.AddBinary("shift", BinaryFunction::kAdd, scaled,
                                      builder.AddConstant("shift", {10})));
  if (product_is_output) builder.AddOutput("product", product);
  Graph graph = std::move(builder).Release();
  FoldScales(graph);
  EXPECT_TRUE(Validate(graph).ok());
  return graph;
}

TEST(FoldScalesTest, LeavesOnlyTheLinear) {
  const Graph graph = Folded({2, -1}, /*product_is_output=*/false);
  ASSERT_EQ(graph.nodes.size(), 1U);
  const auto& linear = std::get<Linear>(graph.nodes[0].operation);
  const Linear expected = MakeLinear({6, -4}, {12, 8});
  EXPECT_EQ(linear.matrix.weights.values, expected.matrix.weights.values);
  EXPECT_EQ(linear.bias, expected.bias);
}

TEST(FoldScalesTest, SparesAProductThatSomethingElseReads) {
  EXPECT_EQ(Folded({2, -1}, /*product_is_output=*/true).nodes.size(), 5U);
}

TEST(FoldScalesTest, DoesNotMakeARowOfZerosThatWouldHideNan) {
  EXPECT_EQ(Folded({2, 0}, /*product_is_output=*/false).nodes.size(), 5U);
}

}  // namespace
}  // namespace sparse_matmul::internal::importer
