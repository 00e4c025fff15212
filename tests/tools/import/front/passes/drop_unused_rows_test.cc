#include "tools/import/front/passes/drop_unused_rows.h"

#include <vector>

#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/layers/model/test_models.h"
#include "tests/tools/import/front/passes/same_results.h"

namespace sparse_matmul::internal::importer {
namespace {

// The positions that a layer of 20 still computes, if only its last are read.
int PositionsLeft(int read) {
  GraphBuilder builder;
  const int all = builder.AddLinear(
      "layer", MakeLinear(RandomFloats(150, 1), RandomFloats(30, 2), 20),
      builder.AddInput("x", 100));
  const int squashed = builder.AddUnary("tanh", {UnaryFunction::kTanh}, all);
  builder.AddOutput(
      "y", builder.AddSlice("last", squashed, 30 * (20 - read), 30 * read));
  for (const Node& node : AfterPass(DropUnusedRows, builder).nodes) {
    if (const Linear* layer = LayerOf(node)) return layer->positions;
  }
  return 0;
}

TEST(DropUnusedRowsTest, OnlyThePositionsThatAreReadAreComputed) {
  EXPECT_EQ(PositionsLeft(1), 1);
}

TEST(DropUnusedRowsTest, AFewAreNotWorthACopy) {
  EXPECT_EQ(PositionsLeft(19), 20);
}

}  // namespace
}  // namespace sparse_matmul::internal::importer
