#include "tools/import/front/passes/pair_states.h"

#include <utility>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal::importer {
namespace {

// Adds its two inputs, and gives the sum and its tanh.
Translation Accumulator(const char* input, const char* output) {
  GraphBuilder builder;
  const int a = builder.AddInput("a", 2);
  const int sum = builder.AddBinary("sum", BinaryFunction::kAdd, a,
                                    builder.AddInput(input, 2));
  builder.AddOutput("b", builder.AddUnary("tanh", {UnaryFunction::kTanh}, sum));
  builder.AddOutput(output, sum);
  Translation model;
  model.graph = std::move(builder).Release();
  model.inputs = model.outputs = {{{1, 2}}, {{2}}};
  return model;
}

TEST(PairStatesTest, GoesByNames) {
  Translation model = Accumulator("state_in", "state_out");
  model.given_states = {{"a", ""}};
  ASSERT_TRUE(PairStates(model).ok());
  EXPECT_TRUE(Validate(model.graph).ok());
  EXPECT_EQ(model.graph.inputs.size(), 1U);
  EXPECT_EQ(model.graph.outputs.size(), 1U);
  ASSERT_EQ(model.graph.states.size(), 1U);
  EXPECT_EQ(model.graph.states[0].name, "state_in");
}

TEST(PairStatesTest, AsksTheUserWhenNothingTells) {
  Translation model = Accumulator("p", "q");
  EXPECT_THAT(PairStates(model), FailsWith("do not settle which inputs"));
  model.given_states = {{"p", "q"}};
  ASSERT_TRUE(PairStates(model).ok());
  EXPECT_EQ(model.graph.states.size(), 1U);
}

}  // namespace
}  // namespace sparse_matmul::internal::importer
