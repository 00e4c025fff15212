// int8x16, column offsets and inputs that are rounded once for several
// products, wherever a product can run, against float64.

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/file/model_file.h"
#include "layers/model/graph/encode.h"
#include "layers/model/graph/graph_builder.h"
#include "layers/model/passes/passes.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/isas.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal {
namespace {

constexpr ElementType kIntegerTypes[] = {
    ElementType::kFixed16, ElementType::kInt8x16, ElementType::kInt8};
constexpr size_t kCols = 101;

Matrix& MatrixOf(Graph& graph, size_t node) {
  return std::get<Linear>(graph.nodes[node].operation).matrix;
}

// Products of one input, with these numbers of rows.
Graph Siblings(const std::vector<size_t>& heights, int positions) {
  GraphBuilder builder;
  const int x = builder.AddInput("x", positions * static_cast<int>(kCols));
  for (const size_t rows : heights) {
    const std::string name = std::to_string(rows);
    builder.AddOutput(
        name, builder.AddLinear(name,
                                MakeLinear(RandomFloats(rows * kCols, rows),
                                           RandomFloats(rows, 1), positions),
                                x));
  }
  return std::move(builder).Finish().value();
}

int CountRoundings(const Graph& graph) {
  const std::vector<Stage> stages = StageGraph(graph, {}).stages;
  return static_cast<int>(std::count_if(
      stages.begin(), stages.end(),
      [](const Stage& stage) { return stage.rounds_for != nullptr; }));
}

// Returns the outputs of single steps.
std::vector<float> ExpectSameBitsHoweverItRuns(
    const Graph& graph, const std::vector<float>& inputs) {
  const Model model = Loaded(graph);
  const size_t in = model.input_size();
  const size_t out = model.output_size();
  const size_t steps = inputs.size() / in;
  Stream stream = model.NewStream(1).value();
  std::vector<float> stepped(steps * out);
  for (size_t i = 0; i < steps; ++i) {
    EXPECT_EQ(stream.Step({&inputs[i * in], in}, {&stepped[i * out], out}),
              StepResult::kOk);
  }
  csrblocksparse::test::ForEachIsa([&] {
    for (const int threads : {1, 3})
      EXPECT_EQ(RunModel(Loaded(graph), inputs, threads), stepped);
  });
  std::vector<float> batched(steps * out);
  EXPECT_EQ(model.NewBatch(static_cast<int>(steps))
                ->Step(inputs, absl::MakeSpan(batched)),
            StepResult::kOk);
  EXPECT_THAT(absl::MakeSpan(stepped).first(out),
              testing::ElementsAreArray(batched.data(), out));
  return stepped;
}

TEST(Int8x16Test, IsFixed16WithSmallWeights) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    const Graph exact = RandomGraph(seed);
    Graph graph = Encoded(exact, ElementType::kInt8x16);
    const auto inputs =
        RandomFloats(size_t{11} * TotalSize(graph, graph.inputs), seed);
    const std::vector<float> outputs =
        ExpectSameBitsHoweverItRuns(graph, inputs);
    EXPECT_GT(SnrDb(RunExactly(exact, inputs), outputs), 33);
    for (Node& node : graph.nodes) {
      if (Linear* layer = LayerOf(node))
        layer->matrix.weights = Widened(layer->matrix.weights);
    }
    EXPECT_EQ(RunModel(Loaded(graph), inputs), outputs);
  }
}

TEST(Int8x16Test, KeepsSmallInputsThatInt8Loses) {
  std::vector<float> weights = RandomFloats(64 * kCols, 1);
  std::vector<float> inputs = RandomFloats(kCols, 2);
  for (size_t i = 0; i < weights.size(); i += kCols) weights[i] = 0;
  inputs[0] = 100;
  GraphBuilder builder;
  builder.AddOutput(
      "y", builder.AddLinear("w", MakeLinear(weights, std::vector<float>(64)),
                             builder.AddInput("x", kCols)));
  const Graph graph = std::move(builder).Finish().value();
  const auto snr = [&](ElementType type) {
    return SnrDb(RunExactly(graph, inputs),
                 RunModel(LoadAs(graph, type), inputs));
  };
  EXPECT_GT(snr(ElementType::kInt8x16), 44);
  EXPECT_LT(snr(ElementType::kInt8), 15);
}

TEST(SharedInputTest, GivesEachProductTheBitsThatItHasAlone) {
  for (const ElementType type : kIntegerTypes) {
    for (const int positions : {1, 2, 53}) {
      SCOPED_TRACE(testing::Message() << NameOf(type) << " at " << positions);
      Graph graph = Encoded(Siblings({70, 9}, positions), type);
      ShareInputLimits(graph);
      ASSERT_EQ(CountRoundings(graph), 1);
      const auto inputs = RandomFloats(11 * kCols * positions, 3);
      const std::vector<float> both =
          ExpectSameBitsHoweverItRuns(graph, inputs);

      std::vector<float> apart;
      for (size_t step = 0; step < inputs.size(); step += kCols * positions) {
        for (size_t i = 0; i < 2; ++i) {
          Graph alone = Siblings({i == 0 ? 70U : 9U}, positions);
          MatrixOf(alone, 0) = MatrixOf(graph, i);
          const auto part =
              RunModel(Loaded(alone),
                       {&inputs[step], &inputs[step] + kCols * positions});
          apart.insert(apart.end(), part.begin(), part.end());
        }
      }
      EXPECT_EQ(both, apart);
    }
  }
}

TEST(SharedInputTest, IsOnlyForProductsThatRoundAlike) {
  const Graph same = Encoded(Siblings({8, 9}, 1), ElementType::kInt8);
  Graph graph = same;
  --MatrixOf(graph, 1).input_limit;
  EXPECT_EQ(CountRoundings(graph), 0);
  ShareInputLimits(graph);
  EXPECT_EQ(CountRoundings(graph), 1);

  graph = same;
  MatrixOf(graph, 1).input_limit = 60;  // The other would lose over a bit.
  ShareInputLimits(graph);
  EXPECT_EQ(MatrixOf(graph, 0).input_limit, 127);

  graph = same;
  MatrixOf(graph, 1).column_scales.assign(kCols, 2);
  EXPECT_EQ(CountRoundings(graph), 0);

  graph = same;
  MatrixOf(graph, 1).weights.type = ElementType::kInt8x16;
  EXPECT_EQ(CountRoundings(graph), 0);

  graph = same;
  MatrixOf(graph, 1).diagonal.assign(9, 1);
  EXPECT_EQ(CountRoundings(graph), 0);
}

// testdata/format_4_int8.smm holds the int8 and then the int8x16 matrix of
// this.
Graph WithOffsets(ElementType first, ElementType second) {
  Graph graph = Siblings({70, 9}, 1);
  for (size_t i = 0; i < 2; ++i) {
    Matrix& matrix = MatrixOf(graph, i);
    matrix = Encode(matrix.weights, i == 0 ? first : second).value();
    matrix.column_scales.assign(kCols, 1);
    matrix.column_offsets.assign(kCols, 1000);
  }
  return graph;
}

double SnrWithOffsets(const Graph& graph) {
  std::vector<float> inputs = RandomFloats(11 * kCols, 3);
  const std::vector<double> exact = RunExactly(Siblings({70, 9}, 1), inputs);
  for (float& input : inputs) input += 1000;
  return SnrDb(exact, ExpectSameBitsHoweverItRuns(graph, inputs));
}

TEST(ColumnOffsetsTest, AreTakenFromTheInputs) {
  for (const ElementType type : kIntegerTypes)
    EXPECT_GT(SnrWithOffsets(WithOffsets(type, type)), 38) << NameOf(type);
}

TEST(ColumnOffsetsTest, TheKeptFileGivesTheRightOutputs) {
  EXPECT_GT(
      SnrWithOffsets(ReadModelFile(TESTDATA_DIR "/format_4_int8.smm").value()),
      38);
}

TEST(ColumnOffsetsTest, AreChecked) {
  Graph graph = WithOffsets(ElementType::kInt8, ElementType::kInt8);
  MatrixOf(graph, 0).column_offsets.pop_back();
  EXPECT_THAT(Validate(graph), FailsWith("the column offsets"));
  MatrixOf(graph, 0).column_scales.clear();
  EXPECT_THAT(Validate(graph), FailsWith("need column scales"));
}

}  // namespace
}  // namespace sparse_matmul::internal
