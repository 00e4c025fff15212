#include "tools/import/front/passes/fuse_cells.h"

#include <utility>
#include <variant>
#include <vector>

#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "tools/import/front/passes/drop_unused.h"

namespace sparse_matmul::internal::importer {
namespace {

constexpr int kUnits = 2;

// A GRU's gates as PyTorch writes them out, after the pass.
Graph Fused(UnaryFunction activation) {
  GraphBuilder builder;
  const int x = builder.AddInput("x", 3 * kUnits);
  const int h = builder.AddInput("h", 3 * kUnits);
  const int state = builder.AddInput("state", kUnits);
  const auto part = [&](int terms, int gate) {
    return builder.AddSlice("slice", terms, gate * kUnits, kUnits);
  };
  const auto add = [&](int a, int b) {
    return builder.AddBinary("add", BinaryFunction::kAdd, a, b);
  };
  const auto times = [&](int a, int b) {
    return builder.AddBinary("times", BinaryFunction::kMultiply, a, b);
  };
  const auto gate = [&](int i) {
    return builder.AddUnary("gate", {UnaryFunction::kSigmoid},
                            add(part(x, i), part(h, i)));
  };
  const int candidate = builder.AddUnary(
      "candidate", {activation}, add(part(x, 2), times(gate(0), part(h, 2))));
  const int change =
      builder.AddBinary("change", BinaryFunction::kSubtract, state, candidate);
  builder.AddOutput("y", add(candidate, times(gate(1), change)));
  Graph graph = std::move(builder).Release();
  FuseCells(graph);
  EXPECT_TRUE(Validate(graph).ok());
  DropUnused(graph);
  return graph;
}

TEST(FuseCellsTest, FindsAGru) {
  const Graph graph = Fused(UnaryFunction::kTanh);
  ASSERT_EQ(graph.nodes.size(), 1U);
  EXPECT_TRUE(std::holds_alternative<GruCell>(graph.nodes[0].operation));
  EXPECT_EQ(graph.nodes[0].inputs, (std::vector{0, 1, 2}));
}

TEST(FuseCellsTest, LeavesOneWithAnotherActivation) {
  for (const Node& node : Fused(UnaryFunction::kRelu).nodes) {
    EXPECT_FALSE(std::holds_alternative<GruCell>(node.operation));
  }
}

}  // namespace
}  // namespace sparse_matmul::internal::importer
