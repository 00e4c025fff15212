// The Fourier transform, against its definition in float64.

#include <cstddef>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal {
namespace {

absl::StatusOr<Graph> Transform(Dft dft, int64_t inputs) {
  GraphBuilder builder;
  const int x = builder.AddInput("x", static_cast<int>(inputs));
  builder.AddOutput("y", builder.AddDft("dft", dft, x));
  return std::move(builder).Finish();
}

TEST(DftTest, MatchesItsDefinitionForEveryMixOfFactors) {
  for (const int size : {2, 4, 6, 8, 10, 16, 18, 50, 60, 64, 320, 512, 960}) {
    for (const bool inverse : {false, true}) {
      const Dft dft{size, inverse};
      const Graph graph = Transform(dft, 2 * dft.input_run()).value();
      const auto inputs = RandomFloats(4 * dft.input_run(), size);
      EXPECT_GT(SnrDb(RunExactly(graph, inputs),
                      RunModel(LoadAs(graph, ElementType::kFloat32), inputs)),
                130)
          << size << (inverse ? " bins" : " samples");
    }
  }
}

TEST(DftTest, IsChecked) {
  for (const int size : {-2, 0, 15, 14})
    EXPECT_THAT(Transform({size}, 14).status(), FailsWith("a transform of"));
  EXPECT_THAT(Transform({8}, 12).status(), FailsWith("sizes"));
  EXPECT_THAT(Transform({8, true}, 8).status(), FailsWith("sizes"));
}

// What testdata/format_4_waves.smm holds.
Graph Waves() {
  GraphBuilder builder;
  const int bins = builder.AddDft("dft", {12}, builder.AddInput("x", 24));
  for (const auto& [name, function] : {std::pair("sin", UnaryFunction::kSin),
                                       {"cos", UnaryFunction::kCos},
                                       {"atan", UnaryFunction::kAtan}}) {
    const int changed = builder.AddUnary(name, {function}, bins);
    builder.AddOutput(name, builder.AddDft(name, {12, true}, changed));
  }
  return std::move(builder).Finish().value();
}

TEST(DftTest, TheKeptFileGivesTheRightOutputs) {
  const Model model = Model::Load(TESTDATA_DIR "/format_4_waves.smm").value();
  const std::vector<float> inputs = RandomFloats(size_t{24} * 5, 0);
  EXPECT_GT(SnrDb(RunExactly(Waves(), inputs), RunModel(model, inputs)), 120);
}

}  // namespace
}  // namespace sparse_matmul::internal
