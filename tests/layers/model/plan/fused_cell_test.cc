// Cells that compute their own products, against float64 and against the
// separate kernels, which a StreamBatch uses.

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/file/model_file.h"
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

// As the first of two streams.
std::vector<float> RunInBatch(const Model& model,
                              const std::vector<float>& inputs) {
  const size_t in = model.input_size();
  const size_t out = model.output_size();
  StreamBatch batch = model.NewBatch(2).value();
  std::vector<float> results;
  for (size_t first = 0; first < inputs.size(); first += in) {
    std::vector<float> both(2 * in);
    std::vector<float> outputs(2 * out);
    std::copy_n(&inputs[first], in, both.begin());
    EXPECT_EQ(batch.Step(both, absl::MakeSpan(outputs)), StepResult::kOk);
    results.insert(results.end(), outputs.data(), &outputs[out]);
  }
  return results;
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
                                          testing::Values(8, 44, 48),
                                          testing::Values(1, 4, 5),
                                          testing::Bool()));

TEST_P(FusedCellTest, MatchesFloat64AndTheSeparateKernels) {
  const Graph graph = MakeGraph();
  ASSERT_EQ(StageGraph(graph, {/*fuse_cells_for=*/&ScalarKernels()}).count(),
            std::get<2>(GetParam()) <= 4 ? 1 : 2);
  const std::vector<float> inputs =
      RandomFloats(size_t{4} * TotalSize(graph, graph.inputs), 4);
  const std::vector<double> exact = RunExactly(graph, inputs);

  for (const auto& [type, least] : {std::pair{ElementType::kFixed16, 70},
                                    {ElementType::kInt8x16, 38},
                                    {ElementType::kInt8, 32}}) {
    SCOPED_TRACE(NameOf(type));
    const Model model = LoadAs(graph, type);
    const std::vector<float> separate = RunInBatch(model, inputs);
    EXPECT_GT(SnrDb(exact, separate), least);
    ForEachIsa([&, type = type] {
      for (const int threads : {1, 3})
        EXPECT_EQ(RunModel(LoadAs(graph, type), inputs, threads), separate);
    });
  }
  ForEachIsa([&] {
    for (const auto& [type, least] : {std::pair{ElementType::kFloat32, 115},
                                      {ElementType::kFloat16, 60},
                                      {ElementType::kBfloat16, 42}}) {
      EXPECT_GT(SnrDb(exact, RunModel(LoadAs(graph, type), inputs, 2)), least)
          << NameOf(type);
    }
  });
}

TEST(FusedInt8Test, TakesOnlyPairsThatCannotSaturate) {
  for (const int units : {16, 19, 20}) {
    GraphBuilder builder;
    const int x = builder.AddInput("in", 4 * units);
    builder.AddOutput(
        "out",
        AddCell(builder, x, RandomLinear(size_t{4} * units, units, true)));
    Graph graph =
        Encoded(std::move(builder).Finish().value(), ElementType::kInt8);
    const std::vector<float> inputs = RandomFloats(size_t{16} * units, 4);
    for (const bool saturates : {false, true}) {
      for (Node& node : graph.nodes) {
        if (LayerOf(node) != nullptr && saturates)
          std::fill_n(LayerOf(node)->matrix.weights.values.begin(), 16, 127);
      }
      const auto file = SerializeModel(graph).value();
      const auto separate =
          RunInBatch(Model::LoadFromMemory(file).value(), inputs);
      ForEachIsa([&] {
        const KernelTable& kernels = ActiveKernelsOrDie();
        const bool has_kernel =
            kernels.fused_cells[static_cast<int>(ElementType::kInt8)].lstm !=
            nullptr;
        EXPECT_EQ(StageGraph(graph, {&kernels}).count(),
                  has_kernel && !saturates && units % 4 == 0 ? 1 : 2);
        EXPECT_EQ(RunModel(Model::LoadFromMemory(file).value(), inputs),
                  separate);
      });
    }
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
