#include "sparse_matmul/model_builder.h"

#include <cmath>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/limits.h"
#include "layers/model/file/model_file.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_folder.h"

namespace sparse_matmul::internal {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;

constexpr int kMaxInt = std::numeric_limits<int>::max();

std::vector<float> RunFloat32(const ModelBuilder& builder,
                              const std::vector<float>& inputs) {
  return RunModel(builder.Build(WeightType::kFloat32).value(), inputs);
}

TEST(ModelBuilderTest, MultipliesAtEachPositionWithOrWithoutABias) {
  ModelBuilder builder;
  const Value x = builder.AddInput("x", 4);
  const Value y = builder.AddLinear("a", {3, 2, {1, 2, 0, 3, 0, 0}, {0, 1, 2}},
                                    x, /*positions=*/2);
  EXPECT_EQ(y.size(), 6);
  builder.AddOutput("y", y);
  builder.AddOutput("sum", builder.AddLinear("b", {1, 4, {1, 1, 1, 1}, {}}, x));
  EXPECT_THAT(RunFloat32(builder, {1, 10, 2, 20}),
              ElementsAre(21, 31, 2, 42, 61, 2, 33));
  EXPECT_THAT(builder.Build(WeightType::kFixed16)->outputs(),
              ElementsAre(FieldsAre("y", 6, 0), FieldsAre("sum", 1, 6)));
}

TEST(ModelBuilderTest, CarriesStateThroughSlicesAndConstants) {
  ModelBuilder builder;
  const Value x = builder.AddInput("x", 1);
  const StateValue line = builder.AddState("line", {7, 8});
  builder.SetNext(line, builder.AddConcat(
                            "push", {builder.AddSlice("new", line, 1, 1), x}));
  builder.AddOutput("y",
                    builder.AddConcat("y", {builder.AddSlice("old", line, 0, 1),
                                            builder.AddConstant("end", {-1})}));
  EXPECT_THAT(RunFloat32(builder, {1, 2, 3}), ElementsAre(7, -1, 8, -1, 1, -1));
}

TEST(ModelBuilderTest, EachFunctionIsTheOneThatItNames) {
  const std::pair<UnaryOp, double> unary[] = {
      {UnaryOp::kRelu, 0},
      {UnaryOp::kLeakyRelu, 2},
      {UnaryOp::kElu, -0.8 * std::expm1(-2.5)},
      {UnaryOp::kClip, -0.8},
      {UnaryOp::kSigmoid, 1 / (1 + std::exp(2.5))},
      {UnaryOp::kTanh, std::tanh(-2.5)},
      {UnaryOp::kSoftplus, std::log1p(std::exp(-2.5))},
      {UnaryOp::kErf, std::erf(-2.5)},
      {UnaryOp::kAbs, 2.5},
      {UnaryOp::kSqrt, std::sqrt(2.5)},
      {UnaryOp::kExp, std::exp(-2.5)},
      {UnaryOp::kLog, std::log(2.5)},
      {UnaryOp::kTruncate, -2},
      {UnaryOp::kSin, std::sin(-2.5)},
      {UnaryOp::kCos, std::cos(-2.5)},
      {UnaryOp::kAtan, std::atan(-2.5)}};
  for (const auto& [f, expected] : unary) {
    ModelBuilder builder;
    builder.AddOutput(
        "y", builder.AddUnary("f", f, builder.AddInput("x", 1), -0.8F, 1));
    const float x = f == UnaryOp::kSqrt || f == UnaryOp::kLog ? 2.5F : -2.5F;
    EXPECT_NEAR(RunFloat32(builder, {x})[0], expected, 1e-5);
  }
  const std::pair<BinaryOp, double> binary[] = {
      {BinaryOp::kAdd, 8},       {BinaryOp::kSubtract, 4},
      {BinaryOp::kMultiply, 12}, {BinaryOp::kDivide, 3},
      {BinaryOp::kPower, 36},    {BinaryOp::kMin, 2},
      {BinaryOp::kMax, 6}};
  for (const auto& [f, expected] : binary) {
    ModelBuilder builder;
    const Value a = builder.AddInput("a", 2);
    builder.AddOutput("y",
                      builder.AddBinary("f", f, a, builder.AddInput("b", 1)));
    EXPECT_NEAR(RunFloat32(builder, {1, 6, 2})[1], expected, 1e-3);
  }
}

TEST(ModelBuilderTest, SamplesAndSelects) {
  ModelBuilder builder;
  const Value uniforms = builder.AddInput("uniforms", 2);
  const Value index = builder.AddSample(
      "index", builder.AddConstant("logits", {0, 0, 0, 9}), uniforms);
  builder.AddOutput(
      "y",
      builder.AddSelect("y", builder.AddConstant("y", {5, 6, 7, 8}), index));
  EXPECT_THAT(RunFloat32(builder, {0.4F, 0.4F, 0.6F, 0}),
              ElementsAre(5, 8, 6, 7));
}

TEST(ModelBuilderTest, CellsMatchTheOracleInEveryType) {
  constexpr int kUnits = 9;
  const auto layer = [](int rows, unsigned seed) {
    return LinearWeights{rows, kUnits, RandomFloats(rows * kUnits, seed),
                         RandomFloats(rows, seed + 10)};
  };
  const LinearWeights gru_h = layer(3 * kUnits, 1);
  const LinearWeights lstm_x = layer(4 * kUnits, 2);
  const LinearWeights lstm_h = layer(4 * kUnits, 3);
  const std::vector<float> initial = RandomFloats(kUnits, 4);

  // Writes the same network with either builder.
  const auto write = [&](auto& builder, auto add_linear) {
    const auto in = builder.AddInput("in", 3 * kUnits);
    const auto g = builder.AddState("g", initial);
    const auto h = builder.AddState("h", initial);
    const auto c = builder.AddState("c", initial);
    const auto next = builder.AddGruCell("gru", in, add_linear(gru_h, g), g);
    const auto [hidden, cell] = builder.AddLstmCell(
        "lstm", add_linear(lstm_x, next), add_linear(lstm_h, h), c);
    builder.SetNext(g, next);
    builder.SetNext(h, hidden);
    builder.SetNext(c, cell);
    builder.AddOutput("out", hidden);
  };
  ModelBuilder builder;
  write(builder, [&](const LinearWeights& weights, Value x) {
    return builder.AddLinear("product", weights, x);
  });
  GraphBuilder graph;
  write(graph, [&](const LinearWeights& weights, int x) {
    return graph.AddLinear("product", MakeLinear(weights.matrix, weights.bias),
                           x);
  });

  const std::vector<float> inputs = RandomFloats(20 * 3 * kUnits, 5);
  const std::vector<double> exact =
      RunExactly(std::move(graph).Finish().value(), inputs);
  const struct {
    WeightType type;
    ElementType stored;
    double min_snr;
  } cases[] = {{WeightType::kFloat32, ElementType::kFloat32, 110},
               {WeightType::kFixed16, ElementType::kFixed16, 70},
               {WeightType::kInt8, ElementType::kInt8, 30},
               {WeightType::kInt8x16, ElementType::kInt8x16, 35},
               {WeightType::kFloat16, ElementType::kFloat16, 55},
               {WeightType::kBfloat16, ElementType::kBfloat16, 35}};
  for (const auto& [type, stored, min_snr] : cases) {
    EXPECT_GT(SnrDb(exact, RunModel(builder.Build(type).value(), inputs)),
              min_snr);
    const Graph file = ParseModel(builder.Serialize(type).value()).value();
    EXPECT_EQ(std::get<Linear>(file.nodes[0].operation).matrix.weights.type,
              stored);
  }
}

TEST(ModelBuilderTest, KeepsADiagonalBesideBlocks) {
  constexpr int kSize = 16;
  LinearWeights weights{kSize, kSize, std::vector<float>(kSize * kSize), {}};
  for (int i = 0; i < kSize; ++i) {
    weights.matrix[i * kSize + i] = 1000;
    weights.matrix[i / 4 * kSize + 12 + i % 4] = 1;
  }
  ModelBuilder builder;
  builder.AddOutput(
      "y", builder.AddLinear("a", weights, builder.AddInput("x", kSize)));
  const Graph file =
      ParseModel(builder.Serialize(WeightType::kFloat32).value()).value();
  EXPECT_EQ(std::get<Linear>(file.nodes[0].operation).matrix.diagonal,
            std::vector<float>(kSize, 1000));
  const std::vector<float> y = RunFloat32(builder, std::vector(kSize, 1.0F));
  EXPECT_THAT(y[3], 1004);
  EXPECT_THAT(y[4], 1000);
}

TEST(ModelBuilderTest, ReadsLyraFilesAndAppliesTheirMask) {
  const TempFolder folder;
  folder.Write("a_weights.raw", std::vector<float>{1, NAN, 3, 4, 5, 6});
  folder.Write("a_mask.raw", std::vector<float>{1, 0, 1, 0, 1, 1});
  EXPECT_THAT(ReadLyraWeights(folder.Path("a_")), FailsWith("a_bias.raw.gz"));
  folder.Write("a_bias.raw", std::vector<float>{7, 8});
  EXPECT_THAT(
      ReadLyraWeights(folder.Path("a_")).value(),
      FieldsAre(2, 3, ElementsAre(1, 0, 3, 0, 5, 6), ElementsAre(7, 8)));
}

// Each misuse is given a builder whose input is `x`, of four values.
struct Misuse {
  const char* message;
  void (*commit)(ModelBuilder& b, Value x);
};

TEST(ModelBuilderTest, MisuseGivesAnErrorThatNamesTheLayer) {
  using B = ModelBuilder&;
  const Misuse misuses[] = {
      {R"(input "a": it has 0 values)", [](B b, Value) { b.AddInput("a", 0); }},
      {R"(input "a": it has 2147483647 values)",
       [](B b, Value) { b.AddInput("a", kMaxInt); }},
      {R"(input "x": the name is used twice)",
       [](B b, Value) { b.AddInput("x", 1); }},
      {R"(output "a": it is given a value that this builder did not make)",
       [](B b, Value) { b.AddOutput("a", Value()); }},
      {R"(layer "a": it is given a value that this builder did not make)",
       [](B b, Value x) {
         b.AddConcat("a", {x, ModelBuilder().AddInput("x", 4)});
       }},
      {R"(state "a": it has 0 values)",
       [](B b, Value) { b.AddState("a", {}); }},
      {R"(state "a": SetNext is never called)",
       [](B b, Value) { b.AddState("a", {0}); }},
      {R"(state "a": SetNext is called for it twice)",
       [](B b, Value) {
         const StateValue state = b.AddState("a", {0});
         b.SetNext(state, state);
         b.SetNext(state, state);
       }},
      {R"(state "a": it holds 1 values but is given 4)",
       [](B b, Value x) { b.SetNext(b.AddState("a", {0}), x); }},
      {"SetNext is given no state", [](B b, Value x) { b.SetNext({x}, x); }},
      {R"(layer "a": the matrix is 0x0)",
       [](B b, Value x) { b.AddLinear("a", {}, x); }},
      {R"(layer "a": the matrix is 2147483647x2147483647)",
       [](B b, Value x) {
         b.AddLinear("a", {kMaxInt, kMaxInt, {1}, {}}, x);
       }},
      {R"(layer "a": the matrix is 1x4, but has 2 weights)",
       [](B b, Value x) {
         b.AddLinear("a", {1, 4, {1, 2}, {}}, x);
       }},
      {R"(layer "a": the bias has 2 values for 1 rows)",
       [](B b, Value x) {
         b.AddLinear("a", {1, 2, {1, 2}, {3, 4}}, x, 2);
       }},
      {R"(layer "a": it takes -2 x 2 values, but is given 4)",
       [](B b, Value x) {
         b.AddLinear("a", {1, 2, {1, 2}, {}}, x, -2);
       }},
      {R"(layer "a": the weight at row 0, column 1 is NaN)",
       [](B b, Value x) {
         b.AddLinear("a", {1, 2, {1, NAN}, {}}, x, 2);
       }},
      {R"(layer "a": the weight at row 0, column 1, 1e+06, is too large)",
       [](B b, Value x) {
         b.AddLinear("a", {1, 2, {1, 1e6}, {}}, x, 2);
       }},
      {R"(layer "a": it has 0 values)",
       [](B b, Value) { b.AddConstant("a", {}); }},
      {R"(layer "a": 2 values from index 3 do not lie within the 4)",
       [](B b, Value x) { b.AddSlice("a", x, 3, 2); }},
      {R"(layer "a": 2 values from index 2147483647)",
       [](B b, Value x) { b.AddSlice("a", x, kMaxInt, 2); }},
      {R"(layer "a": it has -1 values)",
       [](B b, Value x) { b.AddSlice("a", x, 0, -1); }},
      {R"(layer "a": it has 0 values)",
       [](B b, Value) { b.AddConcat("a", {}); }},
      {R"(layer "a": it has 4194304000 values)",
       [](B b, Value) {
         b.AddConcat("a", std::vector(1000, b.AddInput("i", kMaxDimension)));
       }},
      {R"(layer "a": function 99 is unknown)",
       [](B b, Value x) { b.AddUnary("a", static_cast<UnaryOp>(99), x); }},
      {R"(layer "a": it maps sizes [4, 4])",
       [](B b, Value x) {
         b.AddBinary("a", BinaryOp::kAdd, x, b.AddInput("i", 3));
       }},
      {R"(layer "a": it maps sizes [12, 12, 4])",
       [](B b, Value x) { b.AddGruCell("a", x, x, x); }},
      {R"(layer "a": it maps sizes [16, 16, 4])",
       [](B b, Value x) { b.AddLstmCell("a", x, x, x); }},
      {R"(layer "a": it maps sizes [3, 3])",
       [](B b, Value x) { b.AddSample("a", x, b.AddInput("i", 3)); }},
      {R"(layer "a": it maps sizes [5, 5])",
       [](B b, Value x) { b.AddSelect("a", x, b.AddInput("i", 5)); }}};
  for (const Misuse& misuse : misuses) {
    ModelBuilder builder;
    const Value x = builder.AddInput("x", 4);
    misuse.commit(builder, x);
    builder.AddOutput("y", x);
    EXPECT_THAT(builder.Build(WeightType::kFloat16), FailsWith(misuse.message));
  }
}

TEST(ModelBuilderTest, ReportsTheFirstErrorAndNotWhatFollowsFromIt) {
  ModelBuilder builder;
  EXPECT_THAT(builder.Build(WeightType::kFixed16), FailsWith("has no input"));
  const Value bad = builder.AddInput("first", -1);
  const LstmValues cell = builder.AddLstmCell("second", bad, bad, bad);
  EXPECT_EQ(cell.cell.size(), 0);
  builder.SetNext(builder.AddState("third", {}), cell.hidden);
  EXPECT_THAT(builder.Build(WeightType::kFixed16), FailsWith("\"first\""));
}

}  // namespace
}  // namespace sparse_matmul::internal
