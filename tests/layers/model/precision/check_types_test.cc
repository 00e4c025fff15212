#include "layers/model/precision/check_types.h"

#include <cmath>
#include <cstddef>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/file/model_file.h"
#include "layers/model/graph/graph_builder.h"
#include "layers/model/precision/hazards.h"
#include "sparse_matmul/model_builder.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/isas.h"

namespace sparse_matmul::internal {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr ElementType kNarrow = ElementType::kFixed16;
constexpr ElementType kWide = ElementType::kFloat32;
constexpr int kSize = 64;
constexpr size_t kArea = size_t{kSize} * kSize;

std::vector<float> Scaled(std::vector<float> values, float scale) {
  for (float& value : values) value *= scale;
  return values;
}

Linear Dense(unsigned seed,
             std::vector<float> bias = std::vector<float>(kSize)) {
  return MakeLinear(Scaled(RandomFloats(kArea, seed), 0.2F), std::move(bias));
}

CheckedTypes Check(const Graph& graph, const std::vector<float>& samples = {}) {
  return CheckTypes(graph, ProposeTypes(graph), samples).value();
}

std::vector<ElementType> TypesOf(const CheckedTypes& checked) {
  std::vector<ElementType> types;
  types.reserve(checked.choices.size());
  for (const TypeChoice& choice : checked.choices) types.push_back(choice.type);
  return types;
}

// Against float64.
double SnrWith(const std::vector<TypeChoice>& choices, const Graph& graph,
               const std::vector<float>& inputs) {
  const Model model = Loaded(WithTypes(graph, choices).value());
  return SnrDb(RunExactly(graph, inputs), RunModel(model, inputs));
}

TEST(MayBeWaveformTest, AClipKeepsWhatItClips) {
  for (const UnaryFunction last :
       {UnaryFunction::kSigmoid, UnaryFunction::kTanh}) {
    GraphBuilder builder;
    const int level =
        builder.AddUnary("last", {last}, builder.AddInput("x", 1));
    builder.AddOutput(
        "y", builder.AddUnary("clip", {UnaryFunction::kClip, -1, 1}, level));
    const Graph graph = std::move(builder).Finish().value();
    EXPECT_EQ(MayBeWaveform(graph, graph.outputs[0]),
              last == UnaryFunction::kTanh);
  }
}

// Its hidden units rest far from zero, and its output at zero.
Graph Amplifier() {
  GraphBuilder builder;
  const std::vector<float> rest = RandomFloats(kSize, 1);
  const int hidden = builder.AddUnary(
      "tanh", {UnaryFunction::kTanh},
      builder.AddLinear("in", Dense(2, rest), builder.AddInput("x", kSize)));
  const std::vector<float> weights = Scaled(RandomFloats(kArea, 3), 0.2F);
  std::vector<float> bias(kSize);
  for (size_t i = 0; i < kArea; ++i)
    bias[i / kSize] -= weights[i] * std::tanh(rest[i % kSize]);
  builder.AddOutput(
      "y", builder.AddLinear("out", MakeLinear(weights, bias), hidden));
  return std::move(builder).Finish().value();
}

TEST(CheckTypesTest, WidensOnlyTheMatrixThatSpoilsQuietInput) {
  const Graph graph = Amplifier();
  const std::vector<float> quiet = Scaled(RandomFloats(kArea, 4), 1e-3F);
  ASSERT_LT(SnrWith(ProposeTypes(graph), graph, quiet), 40);
  const CheckedTypes checked = Check(graph);
  EXPECT_THAT(TypesOf(checked), ElementsAre(kNarrow, kWide));
  EXPECT_THAT(checked.choices[1].reason, HasSubstr("fixed16 fails on"));
  EXPECT_GT(SnrWith(checked.choices, graph, quiet), 55);
}

TEST(CheckTypesTest, JudgesEachOutputByItself) {
  // The second output is the small difference of two large results.
  GraphBuilder builder;
  const int x = builder.AddInput("x", kSize);
  builder.AddOutput("loud", builder.AddLinear("loud", Dense(1), x));
  const int a = builder.AddLinear("a", Dense(2), x);
  const int b =
      builder.AddLinear("b",
                        MakeLinear(Scaled(RandomFloats(kArea, 2), 0.2002F),
                                   std::vector<float>(kSize)),
                        builder.AddBinary("shift", BinaryFunction::kAdd, x,
                                          builder.AddConstant("c", {1e-3F})));
  builder.AddOutput("quiet",
                    builder.AddBinary("d", BinaryFunction::kSubtract, a, b));
  EXPECT_THAT(TypesOf(Check(std::move(builder).Finish().value())),
              ElementsAre(kNarrow, kWide, kWide));
}

TEST(CheckTypesTest, SamplesExposeWhatTheTestSignalsCannot) {
  // Each row ignores one pattern, which is loud in the samples.
  const std::vector<float> pattern = RandomFloats(kSize, 1);
  constexpr size_t kRows = kSize * 3 / 4;  // A square one would be singular.
  std::vector<float> weights = RandomFloats(kRows * kSize, 2);
  for (size_t top = 0; top < weights.size(); top += kSize) {
    double along = 0;
    double energy = 0;
    for (int col = 0; col < kSize; ++col) {
      along += weights[top + col] * pattern[col];
      energy += pattern[col] * pattern[col];
    }
    for (int col = 0; col < kSize; ++col)
      weights[top + col] -= static_cast<float>(along / energy) * pattern[col];
  }
  GraphBuilder builder;
  builder.AddOutput(
      "y",
      builder.AddLinear("notch", MakeLinear(weights, std::vector<float>(kRows)),
                        builder.AddInput("x", kSize)));
  const Graph graph = std::move(builder).Finish().value();
  std::vector<float> samples = RandomFloats(kArea, 3);
  for (size_t i = 0; i < kArea; ++i) samples[i] += 300 * pattern[i % kSize];

  EXPECT_THAT(TypesOf(Check(graph)), ElementsAre(kNarrow));
  const CheckedTypes checked = Check(graph, samples);
  EXPECT_THAT(checked.choices[0].reason, HasSubstr("fails on your inputs"));
  EXPECT_GT(SnrWith(checked.choices, graph, samples), 70);
}

TEST(CheckTypesTest, AModelThatTakesNoSignalStaysPrecise) {
  GraphBuilder builder;
  const int above = builder.AddBinary("above", BinaryFunction::kSubtract,
                                      builder.AddInput("x", kSize),
                                      builder.AddConstant("floor", {1000}));
  builder.AddOutput(
      "y",
      builder.AddLinear("dense", Dense(1),
                        builder.AddUnary("log", {UnaryFunction::kLog}, above)));
  const CheckedTypes checked = Check(std::move(builder).Finish().value());
  EXPECT_THAT(TypesOf(checked), ElementsAre(kWide));
  EXPECT_THAT(checked.choices[0].reason, HasSubstr("no test signal"));
}

TEST(CheckTypesTest, EveryIsaFindsTheSameFigure) {
  const Graph graph = Amplifier();
  const double noise = Check(graph).worst.value_or(Finding()).noise;
  EXPECT_GT(noise, 0);
  csrblocksparse::test::ForEachIsa(
      [&] { EXPECT_EQ(Check(graph).worst.value_or(Finding()).noise, noise); });
}

TEST(CheckTypesTest, TheBuilderChoosesByDefault) {
  // A bank of slow smoothers, which fixed16 leaves far short of their input.
  LinearWeights decay{kSize, kSize, Scaled(RandomFloats(kArea, 1), 1e-7F), {}};
  for (size_t i = 0; i < kArea; i += kSize + 1) decay.matrix[i] = 0.999F;
  ModelBuilder builder;
  const StateValue state = builder.AddState("s", std::vector<float>(kSize));
  const Value next = builder.AddBinary("sum", BinaryOp::kAdd,
                                       builder.AddLinear("decay", decay, state),
                                       builder.AddInput("x", kSize));
  builder.SetNext(state, next);
  builder.AddOutput(
      "y", builder.AddLinear("head", {kSize, kSize, RandomFloats(kArea, 2), {}},
                             next));
  const Graph exact =
      ParseModel(builder.Serialize(WeightType::kFloat32).value()).value();
  const Graph chosen = ParseModel(builder.Serialize().value()).value();
  std::vector<ElementType> types;
  for (const Node& node : chosen.nodes) {
    if (const auto* linear = std::get_if<Linear>(&node.operation))
      types.push_back(linear->matrix.weights.type);
  }
  EXPECT_THAT(types, ElementsAre(kWide, kNarrow));

  const std::vector<float> level = RandomFloats(kSize, 3);
  std::vector<float> inputs;
  for (int step = 0; step < 3000; ++step)
    inputs.insert(inputs.end(), level.begin(), level.end());
  EXPECT_GT(SnrDb(RunExactly(exact, inputs),
                  RunModel(builder.Build().value(), inputs)),
            60);
}

TEST(CheckTypesTest, Fixed16HidesNoInfinityBehindAGate) {
  ModelBuilder builder;
  const Value inverse = builder.AddBinary("inverse", BinaryOp::kDivide,
                                          builder.AddConstant("one", {1}),
                                          builder.AddInput("x", 8));
  builder.AddOutput(
      "y", builder.AddUnary(
               "gate", UnaryOp::kTanh,
               builder.AddLinear("sum", {1, 8, std::vector<float>(8, 1), {}},
                                 inverse)));
  Stream stream = builder.Build(WeightType::kFixed16)->NewStream().value();
  float output = 0;
  EXPECT_EQ(stream.Step({1, 1, 0, 1, 1, 1, 1, 1}, {&output, 1}),
            StepResult::kNotFinite);
}

}  // namespace
}  // namespace sparse_matmul::internal
