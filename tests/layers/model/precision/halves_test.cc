// fixed16 with its input in halves, wherever a product can run, against
// float64.

#include <cstddef>
#include <utility>
#include <variant>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "layers/model/precision/propose_types.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/isas.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal {
namespace {

Graph Rounded(const Graph& graph, InputType input,
              bool scales_columns = false) {
  const TypeChoice choice{ElementType::kFixed16, "", ElementType::kFloat32,
                          scales_columns, input};
  std::vector<TypeChoice> choices;
  for (const Node& node : graph.nodes) {
    const auto* layer = LayerOf(node);
    if (layer == nullptr) continue;
    choices.push_back(layer->matrix.weights.cols > kThinCols
                          ? choice
                          : TypeChoice{ElementType::kFixed16, ""});
  }
  return WithTypes(graph, choices).value();
}

// What testdata/format_4_halves.smm holds, before it was rounded.
Graph WideLayer() {
  constexpr size_t kRows = 19;
  constexpr size_t kCols = 101;
  GraphBuilder builder;
  const int y = builder.AddLinear(
      "dense",
      MakeLinear(RandomFloats(kRows * kCols, 1), RandomFloats(kRows, 2), 3),
      builder.AddInput("x", 3 * kCols));
  builder.AddOutput("y", builder.AddUnary("relu", {UnaryFunction::kRelu}, y));
  return std::move(builder).Finish().value();
}

double SnrOnNoise(const Model& model) {
  const auto inputs = RandomFloats(size_t{20} * model.input_size(), 3);
  return SnrDb(RunExactly(WideLayer(), inputs), RunModel(model, inputs));
}

TEST(HalvesTest, AreMorePreciseThanAWholeInput) {
  const double whole =
      SnrOnNoise(Loaded(Rounded(WideLayer(), InputType::kAsWeights)));
  for (const bool scales_columns : {false, true}) {
    EXPECT_GT(SnrOnNoise(Loaded(
                  Rounded(WideLayer(), InputType::kHalves, scales_columns))),
              whole + 10);
  }
}

TEST(HalvesTest, TheKeptFileGivesTheRightOutputs) {
  EXPECT_GT(
      SnrOnNoise(Model::Load(TESTDATA_DIR "/format_4_halves.smm").value()), 90);
}

TEST(HalvesTest, GiveTheSameBitsHoweverTheyRun) {
  constexpr int kSteps = 11;
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    const Graph graph = RandomGraph(seed);
    const Graph rounded = Rounded(graph, InputType::kHalves, seed % 3 == 0);
    const Model model = Loaded(rounded);
    const size_t in = model.input_size();
    const size_t out = model.output_size();
    const std::vector<float> inputs = RandomFloats(kSteps * in, seed);
    Stream stream = model.NewStream(1).value();
    std::vector<float> stepped(kSteps * out);
    for (size_t i = 0; i < kSteps; ++i) {
      ASSERT_EQ(stream.Step({&inputs[i * in], in}, {&stepped[i * out], out}),
                StepResult::kOk);
    }
    EXPECT_GT(SnrDb(RunExactly(graph, inputs), stepped), 65);
    csrblocksparse::test::ForEachIsa([&] {
      for (const int threads : {1, 3})
        EXPECT_EQ(RunModel(Loaded(rounded), inputs, threads), stepped);
    });

    std::vector<float> batched(kSteps * out);
    ASSERT_EQ(model.NewBatch(kSteps)->Step(inputs, absl::MakeSpan(batched)),
              StepResult::kOk);
    EXPECT_THAT(RunModel(model, {inputs.end() - in, inputs.end()}),
                testing::ElementsAreArray(&batched[(kSteps - 1) * out], out));
  }
}

TEST(HalvesTest, AreChecked) {
  const auto with_input = [](Graph graph, int input) {
    std::get<Linear>(graph.nodes[0].operation).matrix.input_type =
        static_cast<InputType>(input);
    return Validate(graph);
  };
  EXPECT_THAT(with_input(WideLayer(), 1), FailsWith("input type 1"));
  EXPECT_THAT(with_input(Rounded(WideLayer(), InputType::kHalves), 99),
              FailsWith("input type 99"));
}

}  // namespace
}  // namespace sparse_matmul::internal
