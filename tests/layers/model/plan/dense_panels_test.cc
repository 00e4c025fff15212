// Products of many positions, at every size where panels and tiles end.

#include <cstddef>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "gtest/gtest.h"
#include "layers/model/graph/graph_builder.h"
#include "tests/layers/model/graph_oracle.h"
#include "tests/layers/model/test_models.h"
#include "tests/support/isas.h"

namespace sparse_matmul::internal {
namespace {

// With `groups`, the matrix is block diagonal.
Graph Layer(size_t rows, size_t cols, int positions, size_t groups) {
  std::vector<float> weights = RandomFloats(rows * cols, 1);
  for (size_t i = 0; i < weights.size(); ++i) {
    if (i / cols * groups / rows != i % cols * groups / cols) weights[i] = 0;
  }
  GraphBuilder builder;
  const int x = builder.AddInput("x", static_cast<int>(cols) * positions);
  const int y = builder.AddLinear(
      "layer", MakeLinear(weights, RandomFloats(rows, 2), positions), x);
  builder.AddOutput("y", rows % 2 == 0
                             ? builder.AddUnary("f", {UnaryFunction::kRelu}, y)
                             : y);
  return std::move(builder).Finish().value();
}

// A square kernel over `height` short rows, padded to keep that shape, and then
// a residual.
Graph PaddedConvolution(int height, int width, int taps, int channels) {
  constexpr size_t kFilters = 24;
  std::vector<int32_t> indices;
  for (int position = 0; position < height * width; ++position) {
    for (int tap = 0; tap < taps * taps; ++tap) {
      const int across = position % width + tap / taps - taps / 2;
      const int down = position / width + tap % taps - taps / 2;
      const bool inside =
          across >= 0 && across < width && down >= 0 && down < height;
      for (int c = 0; c < channels; ++c) {
        indices.push_back(inside ? (down * width + across) * channels + c
                                 : Gather::kZero);
      }
    }
  }
  const int positions = height * width;
  GraphBuilder builder;
  const int x = builder.AddInput("x", positions * channels);
  const int residual = builder.AddInput("residual", positions * int{kFilters});
  const int y = builder.AddLinear(
      "layer",
      MakeLinear(RandomFloats(kFilters * taps * taps * channels, 1),
                 RandomFloats(kFilters, 2), positions),
      builder.AddGather("windows", {x}, indices));
  builder.AddOutput(
      "y", builder.AddBinary("sum", BinaryFunction::kAdd, y, residual));
  return std::move(builder).Finish().value();
}

// A zero of the padding is then no zero for the kernel.
Graph WithColumnOffsets(Graph graph) {
  for (Node& node : graph.nodes) {
    auto* layer = std::get_if<Linear>(&node.operation);
    if (layer == nullptr) continue;
    Matrix& matrix = layer->matrix;
    matrix.column_scales.assign(matrix.weights.cols, 1);
    matrix.column_offsets = RandomFloats(matrix.weights.cols, 3);
  }
  return graph;
}

TEST(DensePanelsTest, FloatsAreRightAndIntegersHaveTheBitsOfTiles) {
  int turn = 0;
  for (const size_t rows : {1, 7, 8, 9, 16, 20, 24, 31, 40, 56, 64, 70, 150}) {
    for (const int positions : {2, 3, 4, 7, 9, 13, 50, 101}) {
      const size_t cols = 5 + ++turn % 7 * 9;
      SCOPED_TRACE(testing::Message()
                   << rows << "x" << cols << ", " << positions);
      const Graph graph = Layer(rows, cols, positions, turn % 5 == 0 ? 2 : 1);
      const std::vector<float> inputs = RandomFloats(cols * positions, turn);
      const std::vector<double> exact = RunExactly(graph, inputs);
      const Model floats = LoadAs(graph, ElementType::kFloat32);
      const Model fixed = LoadAs(graph, ElementType::kFixed16);
      const std::vector<float> bits = RunModel(fixed, inputs);
      csrblocksparse::test::ForEachIsa([&] {
        const int threads = turn % 4 == 0 ? 2 : 1;
        EXPECT_GT(SnrDb(exact, RunModel(floats, inputs, threads)), 115);
        EXPECT_EQ(RunModel(fixed, inputs, threads), bits);
      });
    }
  }
}

TEST(DensePanelsTest, SkippingPaddingChangesNoResult) {
  int turn = 0;
  for (const int height : {8, 25, 61}) {
    for (const int width : {4, 5, 12}) {
      const int taps = ++turn % 2 == 0 ? 3 : 5;
      const int channels = 1 + turn % 4;
      SCOPED_TRACE(testing::Message() << height << "x" << width);
      const Graph graph = PaddedConvolution(height, width, taps, channels);
      const Model floats = LoadAs(graph, ElementType::kFloat32);
      const std::vector<float> inputs =
          RandomFloats(size_t{2} * floats.input_size(), turn);
      const std::vector<double> exact = RunExactly(graph, inputs);
      const int threads = turn % 3 == 0 ? 2 : 1;
      csrblocksparse::test::ForEachIsa([&] {
        EXPECT_GT(SnrDb(exact, RunModel(floats, inputs, threads)), 115);
      });
      // The scalar kernels skip nothing.
      for (const Model& model :
           {LoadAs(graph, ElementType::kFixed16),
            LoadAs(graph, ElementType::kInt8),
            LoadAs(graph, ElementType::kInt8x16),
            Loaded(WithColumnOffsets(Encoded(graph, ElementType::kFixed16)))}) {
        const std::vector<float> bits = RunModel(model, inputs);
        csrblocksparse::test::ForEachIsa(
            [&] { EXPECT_EQ(RunModel(model, inputs, threads), bits); });
      }
    }
  }
}

}  // namespace
}  // namespace sparse_matmul::internal
