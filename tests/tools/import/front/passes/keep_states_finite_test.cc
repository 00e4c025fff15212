#include "tools/import/front/passes/keep_states_finite.h"

#include <limits>
#include <utility>

#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"

namespace sparse_matmul::internal::importer {
namespace {

Graph RunningMaximum(float initial) {
  GraphBuilder builder;
  const int x = builder.AddInput("x", 1);
  const int state = builder.AddState("peak", {initial});
  const int peak = builder.AddBinary("max", BinaryFunction::kMax, x, state);
  builder.SetNext(state, peak);
  builder.AddOutput("y", peak);
  return std::move(builder).Release();
}

TEST(KeepStatesFiniteTest, StoresAStandInForInfinity) {
  Graph graph = RunningMaximum(-std::numeric_limits<float>::infinity());
  EXPECT_FALSE(Validate(graph).ok());
  KeepStatesFinite(graph);
  EXPECT_TRUE(Validate(graph).ok());
  EXPECT_LT(graph.states[0].initial[0], -3e38F);
}

TEST(KeepStatesFiniteTest, AddsNothingForAnOrdinaryState) {
  Graph graph = RunningMaximum(0);
  KeepStatesFinite(graph);
  EXPECT_EQ(graph.nodes.size(), 1U);
}

}  // namespace
}  // namespace sparse_matmul::internal::importer
