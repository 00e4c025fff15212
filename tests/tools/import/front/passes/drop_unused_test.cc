#include "tools/import/front/passes/drop_unused.h"

#include <utility>

#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"

namespace sparse_matmul::internal::importer {
namespace {

TEST(DropUnusedTest, KeepsInputsAndWhatALaterStepNeeds) {
  GraphBuilder builder;
  const int x = builder.AddInput("x", 2);
  const int ignored = builder.AddInput("ignored", 2);
  const int dead = builder.AddState("dead", {0, 0});
  builder.SetNext(
      dead, builder.AddBinary("sum", BinaryFunction::kAdd, dead, ignored));
  const int delayed = builder.AddState("delayed", {0, 0});
  builder.SetNext(delayed, builder.AddUnary("tanh", {UnaryFunction::kTanh}, x));
  builder.AddOutput("y", delayed);
  Graph graph = std::move(builder).Release();

  DropUnused(graph);

  EXPECT_TRUE(Validate(graph).ok());
  EXPECT_EQ(graph.inputs.size(), 2U);
  ASSERT_EQ(graph.states.size(), 1U);
  EXPECT_EQ(graph.states[0].name, "delayed");
  ASSERT_EQ(graph.nodes.size(), 1U);
  EXPECT_EQ(graph.nodes[0].name, "tanh");
}

}  // namespace
}  // namespace sparse_matmul::internal::importer
