// A scale for each column, wherever a product can run, against float64.

#include <cstddef>
#include <cstdint>
#include <limits>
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

constexpr int kCols = 21;
constexpr int kUnits = 16;
constexpr int kPositions = 2;

// The size of an input. No weight reads the first.
float UnitOf(size_t i) {
  constexpr float kSizes[] = {1e4F, 1, 1e-3F};
  return i % kCols == 0 ? 1e9F : kSizes[i % kCols % 3];
}

Linear OverMixedUnits(int rows, unsigned seed, int positions = 1) {
  std::vector<float> weights =
      RandomFloats(static_cast<size_t>(rows) * kCols, seed);
  for (size_t i = 0; i < weights.size(); ++i)
    weights[i] = i % kCols == 0 ? 0 : weights[i] / UnitOf(i) / 4;
  return MakeLinear(weights, RandomFloats(rows, seed + 1), positions);
}

// What testdata/format_4_column_scales.smm holds, before it was rounded.
Graph MixedUnits() {
  GraphBuilder builder;
  const int x = builder.AddInput("x", kPositions * kCols);
  builder.AddOutput(
      "y", builder.AddLinear("each", OverMixedUnits(37, 1, kPositions), x));
  const int state = builder.AddState("state", RandomFloats(kUnits, 3));
  const int terms = builder.AddLinear("x", OverMixedUnits(3 * kUnits, 4),
                                      builder.AddSlice("first", x, 0, kCols));
  const int recurrent =
      builder.AddLinear("h",
                        MakeLinear(RandomFloats(size_t{3} * kUnits * kUnits, 6),
                                   RandomFloats(size_t{3} * kUnits, 7)),
                        state);
  const int next = builder.AddGruCell("gru", terms, recurrent, state);
  builder.SetNext(state, next);
  builder.AddOutput("hidden", next);
  return std::move(builder).Finish().value();
}

std::vector<float> Inputs() {
  std::vector<float> inputs = RandomFloats(size_t{20} * kPositions * kCols, 0);
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] *= UnitOf(i);
  return inputs;
}

Graph Rounded(ElementType type, bool scales_columns = true) {
  const TypeChoice choice{type, "", ElementType::kFloat32, scales_columns};
  return WithTypes(MixedUnits(), {choice, choice, choice}).value();
}

TEST(ColumnScalesTest, KeepInputsOfEverySizeWithTheSameBitsEverywhere) {
  const std::vector<double> exact = RunExactly(MixedUnits(), Inputs());
  for (const auto& [type, least_db] :
       {std::pair(ElementType::kFixed16, 65), {ElementType::kInt8, 28}}) {
    EXPECT_LT(SnrDb(exact, RunModel(Loaded(Rounded(type, false)), Inputs())),
              10);
    const Graph graph = Rounded(type);
    const std::vector<float> first = RunModel(Loaded(graph), Inputs());
    EXPECT_GT(SnrDb(exact, first), least_db);
    csrblocksparse::test::ForEachIsa([&] {
      for (const int threads : {1, 3})
        EXPECT_EQ(RunModel(Loaded(graph), Inputs(), threads), first);
    });
  }
}

TEST(ColumnScalesTest, TheKeptFileGivesTheRightOutputs) {
  const Model model =
      Model::Load(TESTDATA_DIR "/format_4_column_scales.smm").value();
  EXPECT_GT(
      SnrDb(RunExactly(MixedUnits(), Inputs()), RunModel(model, Inputs())), 65);
}

TEST(ColumnScalesTest, AreChecked) {
  const auto with_scales = [](Graph graph, std::vector<float> scales) {
    std::get<Linear>(graph.nodes[0].operation).matrix.column_scales =
        std::move(scales);
    return Validate(graph);
  };
  const Graph rounded = Rounded(ElementType::kFixed16);
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  EXPECT_THAT(with_scales(rounded, {1}), FailsWith("column scales"));
  EXPECT_THAT(with_scales(rounded, std::vector<float>(kCols, kInfinity)),
              FailsWith("column scales"));
  EXPECT_THAT(with_scales(MixedUnits(), std::vector<float>(kCols, 1)),
              FailsWith("only fixed16 and int8"));
}

}  // namespace
}  // namespace sparse_matmul::internal
