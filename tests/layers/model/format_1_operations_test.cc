// A file with every operation and function of format 1 keeps its meaning.

#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "layers/model/graph_builder.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"

namespace sparse_matmul::internal {
namespace {

// The graph that testdata/format_1_operations.smm holds. Neither may ever
// change. Functions are named, so renumbering them would show.
Graph Format1Operations() {
  using U = UnaryFunction;
  using B = BinaryFunction;
  GraphBuilder builder;
  int outputs = 0;
  const auto give = [&](int value) {
    builder.AddOutput(std::to_string(outputs++), value);
    return value;
  };
  const int in = builder.AddInput("in", 4);
  const int x = give(builder.AddLinear(
      "linear",
      MakeLinear({1, -2, 0.5F, 3, -1, 0.25F, 2, 1}, {0.5F, -1, 0, 1}, 2), in));
  const int positive = builder.AddUnary("positive", {U::kExp}, x);
  for (const U function :
       {U::kRelu, U::kLeakyRelu, U::kElu, U::kClip, U::kSigmoid, U::kTanh,
        U::kSoftplus, U::kErf, U::kAbs}) {
    give(builder.AddUnary("unary", {function, 0.25F, 2}, x));
  }
  for (const U function : {U::kSqrt, U::kLog})
    give(builder.AddUnary("unary", {function}, positive));
  const int constant = builder.AddConstant("constant", {0.75F});
  for (const B function : {B::kAdd, B::kSubtract, B::kMultiply, B::kDivide,
                           B::kPower, B::kMin, B::kMax}) {
    give(builder.AddBinary("binary", function, positive, constant));
  }
  for (const Reduction function :
       {Reduction::kSum, Reduction::kMean, Reduction::kMax}) {
    give(builder.AddReduce("reduce", function, x, 2));
  }
  const int state = builder.AddState("gru", {0.5F, -0.5F});
  const int terms =
      builder.AddGather("gather", {in, state}, {5, 0, Gather::kZero, 4, 2, 2});
  builder.SetNext(
      state, give(builder.AddGruCell("gru", builder.AddSlice("slice", x, 1, 6),
                                     terms, state)));
  const int cell = builder.AddState("lstm", {1, 0});
  const auto next = builder.AddLstmCell("lstm", x, x, cell);
  builder.SetNext(cell, next.cell);
  give(next.hidden);
  return std::move(builder).Finish().value();
}

TEST(Format1OperationsTest, TheKeptFileOpensAndGivesTheRightOutputs) {
  const Model model =
      Model::Load(TESTDATA_DIR "/format_1_operations.smm").value();
  const std::vector<float> inputs = RandomFloats(40, 0);
  EXPECT_GT(
      SnrDb(RunExactly(Format1Operations(), inputs), RunModel(model, inputs)),
      120);
}

}  // namespace
}  // namespace sparse_matmul::internal
