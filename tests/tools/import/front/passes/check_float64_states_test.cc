#include "tools/import/front/passes/check_float64_states.h"

#include <utility>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal::importer {
namespace {

// state = decay * state + x.
Translation LeakySum(float decay, bool is_float64) {
  GraphBuilder builder;
  const int x = builder.AddInput("x", 1);
  const int state = builder.AddState("sum", {0});
  const int kept = builder.AddBinary("leak", BinaryFunction::kMultiply, state,
                                     builder.AddConstant("decay", {decay}));
  const int sum = builder.AddBinary("add", BinaryFunction::kAdd, kept, x);
  builder.SetNext(state, sum);
  builder.AddOutput("y", sum);
  Translation model;
  model.graph = std::move(builder).Release();
  if (is_float64) model.hints.float64_nodes = {"leak", "add"};
  return model;
}

TEST(CheckFloat64StatesTest, RefusesOnlyAFloat64StateThatForgetsSlowly) {
  EXPECT_THAT(CheckFloat64States(LeakySum(1, true)),
              FailsWith("state \"sum\": it is float64"));
  EXPECT_TRUE(CheckFloat64States(LeakySum(0.5F, true)).ok());
  EXPECT_TRUE(CheckFloat64States(LeakySum(1, false)).ok());
}

}  // namespace
}  // namespace sparse_matmul::internal::importer
