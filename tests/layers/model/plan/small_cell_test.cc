// Cells that fit the registers, and the single row that often follows them.

#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/isas.h"

namespace sparse_matmul::internal {
namespace {

Linear RandomLinear(size_t rows, size_t cols, unsigned seed) {
  std::vector<float> weights = RandomFloats(rows * cols, seed);
  for (float& weight : weights) weight /= std::sqrt(static_cast<float>(cols));
  return MakeLinear(weights, RandomFloats(rows, seed + 1));
}

Graph CellWithHead(size_t gates, size_t units, int inputs) {
  GraphBuilder builder;
  const int x = builder.AddInput("x", inputs);
  const int hidden = AddCell(
      builder,
      builder.AddLinear("in", RandomLinear(gates * units, inputs, 1), x),
      RandomLinear(gates * units, units, 3));
  builder.AddOutput(
      "y", builder.AddLinear("head", RandomLinear(1, units, 5), hidden));
  return std::move(builder).Finish().value();
}

TEST(SmallCellTest, EverySizeMatchesFloat64AndRunsAsItSteps) {
  constexpr size_t kSteps = 70;
  for (const size_t gates : {3, 4}) {
    for (const size_t units : {5, 8, 9, 12, 16, 20, 24, 32, 33, 48, 49}) {
      SCOPED_TRACE(testing::Message() << gates << " gates of " << units);
      const int inputs = units % 3 == 0 ? 6 : 2;
      const Graph graph = CellWithHead(gates, units, inputs);
      std::vector<float> x = RandomFloats(kSteps * inputs, 7);
      x[20] = 1e20F;  // Every gate saturates.
      x[41] = -30;
      const Model model = LoadAs(graph, ElementType::kFloat32);
      const std::vector<double> exact = RunExactly(graph, x);
      csrblocksparse::test::ForEachIsa([&] {
        Stream whole = model.NewStream().value();
        Stream single = model.NewStream().value();
        std::vector<float> run(kSteps);
        std::vector<float> stepped(kSteps);
        ASSERT_EQ(whole.Run(x, absl::MakeSpan(run)), StepResult::kOk);
        for (size_t i = 0; i < kSteps; ++i) {
          ASSERT_EQ(single.Step(absl::MakeSpan(x).subspan(i * inputs, inputs),
                                {&stepped[i], 1}),
                    StepResult::kOk);
        }
        EXPECT_GT(SnrDb(exact, run), 105);
        EXPECT_EQ(run, stepped);
      });
    }
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
