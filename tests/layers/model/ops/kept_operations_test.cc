// The files with every operation and function of each format keep their
// meaning. Neither they nor the graphs here may ever change. Functions are
// named, so renumbering them would show.

#include <cmath>
#include <cstddef>
#include <fstream>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/isas.h"

namespace sparse_matmul::internal {
namespace {

// What testdata/format_1_operations.smm holds.
GraphBuilder Format1Operations() {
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
  return builder;
}

// What testdata/format_2.smm holds, before each matrix that is named after a
// type was rounded to it.
GraphBuilder Format2Operations() {
  GraphBuilder builder = Format1Operations();
  const int x = builder.AddInput("x", 10);
  const auto give = [&](const std::string& name, int value) {
    builder.AddOutput(name, value);
    return value;
  };
  unsigned seed = 0;
  for (const auto& [type, block] :
       {std::pair<const char*, BlockShape>{"float32", {1, 1}},
        {"bfloat16", {1, 4}},
        {"float16", {16, 1}},
        {"fixed16", {4, 4}},
        {"int8", {8, 4}}}) {
    constexpr int kRows = 20;
    std::vector<float> weights = RandomFloats(size_t{kRows} * 10, ++seed);
    for (size_t i = 0; i < weights.size(); ++i) {
      if (i % 10 / 4 == 1 && i / 10 < 16) weights[i] = 0;  // Whole blocks.
    }
    Linear linear = MakeLinear(weights, RandomFloats(kRows, ++seed));
    linear.matrix.weights =
        Submatrix(linear.matrix.weights, {0, kRows}, {0, 10}, block);
    linear.matrix.diagonal = RandomFloats(kRows, ++seed);
    give(type, builder.AddLinear(type, std::move(linear), x));
  }
  const int scaled = builder.AddBinary("scale", BinaryFunction::kMultiply, x,
                                       builder.AddConstant("five", {5}));
  give("truncate",
       builder.AddUnary("truncate", {UnaryFunction::kTruncate}, scaled));
  const int uniforms = builder.AddConstant("uniforms", {0.3F, 0.8F});
  const int drawn = give("sample", builder.AddSample("sample", x, uniforms));
  give("select", builder.AddSelect("select", scaled, drawn));
  return builder;
}

// The same for testdata/format_3.smm.
Graph Format3Matrices() {
  GraphBuilder builder;
  const int x = builder.AddInput("x", 22);
  unsigned seed = 0;
  for (const char* type :
       {"float32", "bfloat16", "float16", "fixed16", "int8"}) {
    constexpr int kRows = 10;
    std::vector<float> weights = RandomFloats(size_t{kRows} * 22, ++seed);
    const Linear linear = MakeLinear(weights, RandomFloats(kRows, ++seed));
    builder.AddOutput(type, builder.AddLinear(type, linear, x));
  }
  return ThinnedToTwoFour(std::move(builder).Finish().value());
}

// The same for testdata/format_4.smm. Roots of negative inputs give it NaN.
Graph Format4Operations() {
  using B = BinaryFunction;
  GraphBuilder builder;
  int outputs = 0;
  const int x = builder.AddInput("x", 4);
  const int seven = builder.AddConstant("seven", {7});
  const auto give = [&](int value) {
    const int number = builder.AddBinary("number", B::kEqual, value, value);
    builder.AddOutput(std::to_string(outputs++),
                      builder.AddWhere("guard", number, value, seven));
  };
  const int root = builder.AddUnary("root", {UnaryFunction::kSqrt}, x);
  for (const B function :
       {B::kMinimum, B::kMaximum, B::kLess, B::kLessOrEqual, B::kEqual}) {
    give(builder.AddBinary("binary", function, x, root));
    give(builder.AddBinary("binary", function, x,
                           builder.AddSlice("slice", x, 1, 1)));
  }
  give(builder.AddReduce("reduce", Reduction::kMaximum, root, 2));
  const int mask = builder.AddConstant("mask", {0, -INFINITY, NAN, INFINITY});
  give(builder.AddUnary("tanh", {UnaryFunction::kTanh},
                        builder.AddBinary("masked", B::kAdd, x, mask)));
  return std::move(builder).Finish().value();
}

// Each output must be as exact as the type that it is named after allows.
void ExpectRight(const Model& model, const std::vector<double>& exact,
                 const std::vector<float>& outputs) {
  const std::map<std::string, double> rounded_db = {
      {"bfloat16", 50}, {"float16", 65}, {"fixed16", 75}, {"int8", 40}};
  ASSERT_EQ(outputs.size(), exact.size());
  for (const PortInfo& port : model.outputs()) {
    std::vector<double> expected;
    std::vector<float> actual;
    for (size_t step = 0; step < exact.size(); step += model.output_size()) {
      for (int i = port.offset; i < port.offset + port.size; ++i) {
        expected.push_back(exact[step + i]);
        actual.push_back(outputs[step + i]);
      }
    }
    const auto rounded = rounded_db.find(port.name);
    EXPECT_GT(SnrDb(expected, actual),
              rounded == rounded_db.end() ? 110 : rounded->second)
        << port.name;
  }
}

TEST(KeptOperationsTest, Format4GivesTheRightOutputs) {
  const Model model = Model::Load(TESTDATA_DIR "/format_4.smm").value();
  const std::vector<float> inputs =
      RandomFloats(size_t{16} * model.input_size(), 0);
  csrblocksparse::test::ForEachIsa([&] {
    EXPECT_THAT(RunModel(model, inputs),
                testing::Pointwise(testing::DoubleNear(1e-6),
                                   RunExactly(Format4Operations(), inputs)));
  });
}

TEST(KeptOperationsTest, Format3GivesTheRightOutputs) {
  const Model model = Model::Load(TESTDATA_DIR "/format_3.smm").value();
  const std::vector<float> inputs =
      RandomFloats(size_t{8} * model.input_size(), 0);
  ExpectRight(model, RunExactly(Format3Matrices(), inputs),
              RunModel(model, inputs));
}

TEST(KeptOperationsTest, Format1GivesTheRightOutputs) {
  const Model model =
      Model::Load(TESTDATA_DIR "/format_1_operations.smm").value();
  const std::vector<float> inputs = RandomFloats(40, 0);
  EXPECT_GT(SnrDb(RunExactly(Format1Operations().Finish().value(), inputs),
                  RunModel(model, inputs)),
            120);
}

class Format2Test : public testing::Test {
 protected:
  Format2Test() {
    std::ifstream text(TESTDATA_DIR "/format_2_outputs.txt");
    for (float value = 0; text >> value;) kept_.push_back(value);
  }

  static constexpr size_t kSteps = 4;
  const Model model_ = Model::Load(TESTDATA_DIR "/format_2.smm").value();
  const std::vector<float> inputs_ =
      RandomFloats(kSteps * model_.input_size(), 0);
  std::vector<float> kept_;  // As the release that wrote the file gave them.
};

TEST_F(Format2Test, TheKeptFileGivesTheKeptOutputs) {
  csrblocksparse::test::ForEachIsa([&] {
    for (const int threads : {1, 2}) {
      EXPECT_THAT(RunModel(model_, inputs_, threads),
                  testing::Pointwise(testing::FloatNear(1e-4F), kept_));
    }
  });
}

TEST_F(Format2Test, TheKeptOutputsAreRight) {
  ExpectRight(model_, RunExactly(Format2Operations().Finish().value(), inputs_),
              kept_);
}

}  // namespace
}  // namespace sparse_matmul::internal
