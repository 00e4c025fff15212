#include "tools/import/front/passes/merge_gathers.h"

#include <variant>

#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/layers/model/test_models.h"
#include "tests/tools/import/front/passes/same_results.h"

namespace sparse_matmul::internal::importer {
namespace {

TEST(MergeGathersTest, AChainBecomesOne) {
  GraphBuilder builder;
  const int x = builder.AddInput("x", 3);
  const int first = builder.AddGather("first", {x}, {2, Gather::kZero, 0});
  builder.AddOutput("y", builder.AddGather("second", {first, x}, {1, 0, 4, 2}));
  EXPECT_EQ(AfterPass(MergeGathers, builder).nodes.size(), 1);
}

TEST(MergeGathersTest, ThereAndBackIsNothing) {
  GraphBuilder builder;
  const int there =
      builder.AddGather("there", {builder.AddInput("x", 3)}, {2, 0, 1});
  builder.AddOutput("y", builder.AddGather("back", {there}, {1, 2, 0}));
  EXPECT_TRUE(AfterPass(MergeGathers, builder).nodes.empty());
}

TEST(MergeGathersTest, ConstantsAreFolded) {
  GraphBuilder builder;
  builder.AddInput("x", 1);
  builder.AddOutput(
      "y", builder.AddGather("pick", {builder.AddConstant("k", {5, 6})},
                             {1, Gather::kZero, 1}));
  const Graph graph = AfterPass(MergeGathers, builder);
  ASSERT_EQ(graph.nodes.size(), 1);
  EXPECT_TRUE(std::holds_alternative<Constant>(graph.nodes[0].operation));
}

}  // namespace
}  // namespace sparse_matmul::internal::importer
