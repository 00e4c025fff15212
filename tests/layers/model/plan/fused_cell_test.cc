// Cells that compute their own products, against float64 and against the
// separate kernels, which a StreamBatch uses.

#include <cstddef>
#include <tuple>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "layers/model/passes/passes.h"
#include "layers/model/plan/stages.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/isas.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::test::ForEachIsa;

Linear RandomLinear(size_t rows, size_t cols, bool has_bias) {
  std::vector<float> weights = RandomFloats(rows * cols, cols);
  for (float& weight : weights) weight *= 0.3F;
  return MakeLinear(
      weights, has_bias ? RandomFloats(rows, 1) : std::vector<float>(rows));
}

// By gates, units, inputs, and whether an addend stands in for the x bias.
class FusedCellTest
    : public testing::TestWithParam<std::tuple<int, int, int, bool>> {
 protected:
  static Graph MakeGraph() {
    const auto [gates, units, inputs, addend] = GetParam();
    const int rows = gates * units;
    GraphBuilder builder;
    int x = builder.AddLinear("x", RandomLinear(rows, inputs, !addend),
                              builder.AddInput("in", inputs));
    if (addend)
      x = builder.AddBinary("add", BinaryFunction::kAdd, x,
                            builder.AddInput("addend", rows));
    builder.AddOutput("out",
                      AddCell(builder, x, RandomLinear(rows, units, true)));
    return std::move(builder).Finish().value();
  }
};

INSTANTIATE_TEST_SUITE_P(All, FusedCellTest,
                         testing::Combine(testing::Values(3, 4),
                                          testing::Values(8, 44),
                                          testing::Values(1, 4, 5),
                                          testing::Bool()));

TEST_P(FusedCellTest, MatchesFloat64AndTheSeparateKernels) {
  const Graph graph = MakeGraph();
  ASSERT_EQ(StageGraph(graph, {/*fuse_cells=*/true}).count(),
            std::get<2>(GetParam()) <= 4 ? 1 : 2);
  const Model fixed = LoadAs(graph, ElementType::kFixed16);
  const size_t in = fixed.input_size();
  const size_t out = fixed.output_size();
  constexpr size_t kSteps = 4;
  const std::vector<float> inputs = RandomFloats(kSteps * in, 4);
  const std::vector<double> exact = RunExactly(graph, inputs);

  // The first of two streams.
  StreamBatch batch = fixed.NewBatch(2).value();
  std::vector<float> separate;
  for (size_t step = 0; step < kSteps; ++step) {
    std::vector<float> both(2 * in);
    std::vector<float> outputs(2 * out);
    std::copy_n(&inputs[step * in], in, both.begin());
    ASSERT_EQ(batch.Step(both, absl::MakeSpan(outputs)), StepResult::kOk);
    separate.insert(separate.end(), outputs.data(), &outputs[out]);
  }
  EXPECT_GT(SnrDb(exact, separate), 70);

  ForEachIsa([&] {
    for (const int threads : {1, 3})
      EXPECT_EQ(RunModel(fixed, inputs, threads), separate);
    for (const auto& [type, least] : {std::pair{ElementType::kFloat32, 115},
                                      {ElementType::kFloat16, 60},
                                      {ElementType::kBfloat16, 42}}) {
      EXPECT_GT(SnrDb(exact, RunModel(LoadAs(graph, type), inputs, 2)), least)
          << NameOf(type);
    }
  });
}

}  // namespace
}  // namespace sparse_matmul::internal
