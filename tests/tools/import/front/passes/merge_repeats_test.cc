#include "tools/import/front/passes/merge_repeats.h"

#include <utility>

#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"

namespace sparse_matmul::internal::importer {
namespace {

TEST(MergeRepeatsTest, MergesChainsThatAreEqualAndNoOthers) {
  GraphBuilder builder;
  const int x = builder.AddInput("x", 3);
  const auto chain = [&](float slope) {
    const int leaky =
        builder.AddUnary("f", {UnaryFunction::kLeakyRelu, slope}, x);
    return builder.AddUnary("g", {UnaryFunction::kTanh}, leaky);
  };
  builder.AddOutput("first", chain(0.5F));
  builder.AddOutput("same", chain(0.5F));
  builder.AddOutput("other", chain(0.25F));
  Graph graph = std::move(builder).Release();

  MergeRepeats(graph);

  EXPECT_TRUE(Validate(graph).ok());
  EXPECT_EQ(graph.outputs[1].value, graph.outputs[0].value);
  EXPECT_NE(graph.outputs[2].value, graph.outputs[0].value);
}

}  // namespace
}  // namespace sparse_matmul::internal::importer
