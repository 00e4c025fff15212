// Models with 2:4 matrices, on the CPU.

#include "layers/two_four.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <variant>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/model/file/model_file.h"
#include "layers/model/graph/encode.h"
#include "layers/model/graph/structure.h"
#include "layers/tiling.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/float_matrix.h"
#include "tests/support/isas.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal {
namespace {

using csrblocksparse::test::ForEachIsa;

constexpr std::pair<ElementType, int> kLeastDb[] = {
    {ElementType::kFloat32, 115},
    {ElementType::kFixed16, 70},
    {ElementType::kFloat16, 60},
    {ElementType::kBfloat16, 42},
    {ElementType::kInt8, 28}};

Graph OneLayer(int rows, size_t cols) {
  GraphBuilder builder;
  const int x = builder.AddInput("x", static_cast<int>(cols));
  const Linear linear =
      MakeLinear(RandomFloats(rows * cols, 1), RandomFloats(rows, 2));
  builder.AddOutput("y", builder.AddLinear("layer", linear, x));
  return std::move(builder).Finish().value();
}

BlockCsr& WeightsOf(Graph& graph) {
  return std::get<Linear>(graph.nodes[0].operation).matrix.weights;
}

TEST(TwoFourTest, ModelsMatchFloat64InEveryType) {
  for (const Graph& graph :
       {ThinnedToTwoFour(RecurrentGraph(96)), ThinnedToTwoFour(RandomGraph(1)),
        ThinnedToTwoFour(OneLayer(131, 261)),
        ThinnedToTwoFour(OneLayer(1, 3))}) {
    const auto inputs =
        RandomFloats(size_t{11} * TotalSize(graph, graph.inputs), 0);
    const std::vector<double> expected = RunExactly(graph, inputs);
    for (const auto& [type, least] : kLeastDb) {
      SCOPED_TRACE(NameOf(type));
      const Model model = LoadAs(graph, type);
      const std::vector<float> first = RunModel(model, inputs);
      ForEachIsa([&, type = type, least = least] {
        for (const int threads : {1, 3}) {
          const std::vector<float> actual = RunModel(model, inputs, threads);
          EXPECT_GT(SnrDb(expected, actual), least);
          EXPECT_TRUE(!IsInteger(type) || actual == first);
        }
      });
    }
  }
}

TEST(TwoFourTest, OnlyAMatrixThatFitsAndIsLargeEnoughGetsTwoFourTiles) {
  Graph dense = OneLayer(128, 512);
  Graph thinned = ThinnedToTwoFour(dense);
  for (const auto& [type, least] : kLeastDb) {
    SCOPED_TRACE(NameOf(type));
    const auto rows_in_tiles = [type = type](Graph& graph, size_t bytes) {
      int rows = 0;
      const BlockCsr weights = Encode(WeightsOf(graph), type).value().weights;
      for (const Lane& lane : TileRows(weights, {0, 128}, {bytes}))
        rows += lane.format == TileFormat::k2of4 ? RowsOfLane(lane).size() : 0;
      return rows;
    };
    const size_t bytes = SizeOf(type) * 128 * 512;
    EXPECT_EQ(rows_in_tiles(thinned, bytes), 128);
    EXPECT_EQ(rows_in_tiles(thinned, bytes + 1), 0);
    EXPECT_EQ(rows_in_tiles(dense, 0), 0);
  }
}

TEST(TwoFourTest, AFileHoldsHalfTheValuesAndGivesAllOfThemBack) {
  const Graph dense = OneLayer(64, 128);
  Graph thinned = ThinnedToTwoFour(dense);
  const std::vector<uint8_t> file = SerializeModel(thinned).value();
  // Each block saves eight floats and gains a word.
  constexpr size_t kSaved = size_t{64} * 128 / 16 * (8 * 4 - 2);
  EXPECT_NEAR(SerializeModel(dense).value().size() - file.size(), kSaved, 16);
  Graph parsed = ParseModel(file).value();
  EXPECT_EQ(WeightsOf(parsed).block, kTwoFour);
  EXPECT_EQ(WeightsOf(parsed).values, WeightsOf(thinned).values);
  EXPECT_EQ(WeightsOf(parsed).density(), 0.5);
}

TEST(TwoFourTest, PatternsNameTheKeptColumnsInOrder) {
  const BlockCsr block = FloatMatrix(
      4, {1, 2, 0, 0, 0, 3, 0, 4, 0, 0, 5, 6, 7, 0, 0, 8}, kTwoFour);
  Squeezed squeezed = Squeeze(block);
  EXPECT_THAT(squeezed.patterns, testing::ElementsAre(0xCED4));
  EXPECT_EQ(squeezed.values,
            FloatMatrix(8, {1, 2, 3, 4, 5, 6, 7, 8}, {1, 4}).values);
  for (int nibble = 0; nibble < 16; ++nibble) {
    squeezed.patterns[0] = 0x4044 | nibble << 8;
    EXPECT_EQ(Unsqueeze(squeezed, block.type).has_value(),
              nibble % 4 < nibble / 4);
  }
  squeezed.patterns = {0x4444, 0x4444};
  EXPECT_FALSE(Unsqueeze(squeezed, block.type).has_value());
}

TEST(TwoFourTest, AThirdWeightIsRefusedWithItsPlace) {
  Graph graph = OneLayer(2, 8);
  WeightsOf(graph) = FloatMatrix(
      8, {1, 1, 0, 0, 1, 1, 0, 0, 0, 0, 1, 1, 1, 0, 1, 1}, kTwoFour);
  EXPECT_THAT(SerializeModel(graph), FailsWith("row 1, column 7 is not 2:4"));
}

TEST(TwoFourTest, IsDetectedUnlessItIsByChance) {
  const auto is_found = [](int cols, const std::vector<float>& line) {
    std::vector<float> values(size_t{16} * cols);
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = line[i % cols % line.size()];
    return FindStructure(FloatMatrix(cols, values)).weights.block.two_four;
  };
  EXPECT_TRUE(is_found(16, {1, 0}));
  EXPECT_TRUE(is_found(15, {0, 1, 1, -0.0F, 1, 0, 0, 1}));
  EXPECT_TRUE(is_found(16, {0, 0, 1, 1, 1, 0, 0, 0}));
  EXPECT_FALSE(is_found(16, {1, 1, 1, 0, 1, 0, 0, 0}));
  EXPECT_FALSE(is_found(16, {1, 0, 0, 0}));
  EXPECT_FALSE(is_found(2, {1}));
}

}  // namespace
}  // namespace sparse_matmul::internal
