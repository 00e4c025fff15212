#include "tools/import/front/passes/drop_idle_clamps.h"

#include <algorithm>
#include <variant>
#include <vector>

#include "gtest/gtest.h"
#include "tests/tools/import/front/passes/same_results.h"

namespace sparse_matmul::internal::importer {
namespace {

int Clip(GraphBuilder& builder, int x, float limit) {
  return builder.AddUnary("clip", {UnaryFunction::kClip, -limit, limit}, x);
}

int ClipsLeft(const GraphBuilder& builder) {
  const std::vector<Node> nodes = AfterPass(DropIdleClamps, builder).nodes;
  return static_cast<int>(
      std::count_if(nodes.begin(), nodes.end(),
                    [](const Node& node) { return node.name == "clip"; }));
}

// A cache of clipped frames, which is clipped again with the newest.
int ClipsAroundACache(float initial, float outer_limit) {
  GraphBuilder builder;
  const int newest = Clip(builder, builder.AddInput("x", 1), 0.25F);
  const int cache = builder.AddState("cache", {initial, 0});
  const int all =
      Clip(builder, builder.AddGather("join", {cache, newest}, {0, 1, 2}),
           outer_limit);
  builder.SetNext(cache, builder.AddSlice("shift", all, 1, 2));
  builder.AddOutput("y", all);
  return ClipsLeft(builder);
}

TEST(DropIdleClampsTest, FollowsRangesThroughAState) {
  EXPECT_EQ(ClipsAroundACache(0.1F, 0.25F), 1);
  EXPECT_EQ(ClipsAroundACache(0.5F, 0.25F), 2);
  EXPECT_EQ(ClipsAroundACache(0, 0.125F), 2);
}

TEST(DropIdleClampsTest, JoinsTwoAndDropsOneAfterATanh) {
  GraphBuilder builder;
  const int twice =
      Clip(builder, Clip(builder, builder.AddInput("x", 8), 0.5F), 0.25F);
  builder.AddOutput(
      "y", Clip(builder,
                builder.AddUnary("tanh", {UnaryFunction::kTanh}, twice), 1));
  EXPECT_EQ(ClipsLeft(builder), 1);
}

}  // namespace

}  // namespace sparse_matmul::internal::importer
