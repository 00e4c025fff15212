#include "tools/import/front/passes/merge_products.h"

#include <cstddef>

#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/layers/model/test_models.h"
#include "tests/tools/import/front/passes/same_results.h"

namespace sparse_matmul::internal::importer {
namespace {

// The nodes that are left of two products, from 16 values to 16.
size_t NodesLeft(size_t middle, bool middle_is_output) {
  GraphBuilder builder;
  const int first = builder.AddLinear(
      "first",
      MakeLinear(RandomFloats(middle * 16, 1), RandomFloats(middle, 2)),
      builder.AddInput("x", 16));
  builder.AddOutput(
      "y", builder.AddLinear(
               "second",
               MakeLinear(RandomFloats(middle * 16, 3), RandomFloats(16, 4)),
               first));
  if (middle_is_output) builder.AddOutput("middle", first);
  return AfterPass(MergeProducts, builder).nodes.size();
}

TEST(MergeProductsTest, TwoBecomeOneOnlyWhereThatIsSmaller) {
  EXPECT_EQ(NodesLeft(24, /*middle_is_output=*/false), 1);
  EXPECT_EQ(NodesLeft(4, /*middle_is_output=*/false), 2);
}

TEST(MergeProductsTest, SparesAProductThatSomethingElseReads) {
  EXPECT_EQ(NodesLeft(24, /*middle_is_output=*/true), 2);
}

}  // namespace
}  // namespace sparse_matmul::internal::importer
