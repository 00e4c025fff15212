// What Contract, Depthwise and Scan refuse, and the kept file that has them.
// The tests on random graphs check their results.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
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

absl::Status Check(Operation operation, const std::vector<int>& inputs,
                   const std::vector<int>& outputs) {
  Graph graph;
  Node node{"node", {}, {}, std::move(operation)};
  const auto add = [&](int size, std::vector<Port>& ports) {
    const auto value = static_cast<int>(graph.value_sizes.size());
    graph.value_sizes.push_back(size);
    ports.push_back({std::to_string(value), value});
    return value;
  };
  for (const int size : inputs) node.inputs.push_back(add(size, graph.inputs));
  for (const int size : outputs)
    node.outputs.push_back(add(size, graph.outputs));
  graph.nodes.push_back(std::move(node));
  return Validate(graph);
}

Scan RandomScan(size_t rows, size_t units, int positions, int batch) {
  return {MakeLinear(RandomFloats(rows * units, 1), RandomFloats(rows, 2),
                     positions),
          batch};
}

TEST(LayerOperationsTest, AContractIsChecked) {
  EXPECT_TRUE(Check(Contract{2, 3, 4}, {12, 24}, {16}).ok());
  EXPECT_THAT(Check(Contract{2, 3, 4}, {12, 12}, {16}), FailsWith("sizes"));
  EXPECT_THAT(Check(Contract{2, 3, 4}, {6, 12}, {7}), FailsWith("sizes"));
  EXPECT_THAT(Check(Contract{0, 3, 4}, {6, 12}, {8}), FailsWith("multiply"));
}

TEST(LayerOperationsTest, ADepthwiseIsChecked) {
  EXPECT_TRUE(Check(Depthwise{{1, 2, 3, 4}, {5, 6}}, {12}, {6}).ok());
  EXPECT_THAT(Check(Depthwise{{1, 2, 3, 4}, {5, 6}}, {10}, {6}),
              FailsWith("sizes"));
  EXPECT_THAT(Check(Depthwise{{1, 2, 3}, {5, 6}}, {2}, {2}),
              FailsWith("the weights"));
  EXPECT_THAT(Check(Depthwise{{NAN}, {5}}, {2}, {2}), FailsWith("the weights"));
  EXPECT_THAT(Check(Depthwise{{1}, {}}, {2}, {2}), FailsWith("no channels"));
}

TEST(LayerOperationsTest, AScanIsChecked) {
  EXPECT_TRUE(Check(RandomScan(6, 2, 6, 3), {36, 6}, {12}).ok());
  EXPECT_THAT(Check(RandomScan(6, 2, 6, 3), {36, 2}, {12}), FailsWith("sizes"));
  EXPECT_THAT(Check(RandomScan(8, 2, 6, 3), {48, 6}, {12}), FailsWith("sizes"));
  EXPECT_THAT(Check(RandomScan(5, 2, 6, 3), {30, 6}, {12}),
              FailsWith("5 rows"));
  for (const int batch : {0, 4}) {
    EXPECT_THAT(Check(RandomScan(6, 2, 6, batch), {36, 8}, {12}),
                FailsWith("sequences"));
  }
}

// What testdata/format_4_layers.smm holds. The file has its gathers and its
// constant as boxes, and leaves out the zeros of its state.
Graph Layers() {
  GraphBuilder builder;
  const int x = builder.AddInput("x", 48);
  std::vector<int32_t> transposed(48);
  std::vector<float> stripes(48);
  for (int i = 0; i < 48; ++i) {
    transposed[i] = i % 6 * 8 + i / 6;
    stripes[i] = static_cast<float>(i % 4) / 4;
  }
  builder.AddOutput(
      "contract",
      builder.AddContract("contract", {3, 8, 3},
                          builder.AddGather("turn", {x}, transposed),
                          builder.AddConstant("stripes", stripes)),
      /*latency=*/1.5);
  builder.AddOutput(
      "depthwise",
      builder.AddDepthwise("depthwise",
                           {RandomFloats(12, 3), RandomFloats(4, 4)}, x));
  const int state = builder.AddState("state", std::vector<float>(4));
  const std::vector<int> lstm =
      builder.AddScan("lstm", RandomScan(8, 2, 6, 2), {x, state, state});
  builder.SetNext(state, lstm[1]);
  builder.AddOutput("lstm", lstm[0]);
  builder.AddOutput(
      "gru", builder.AddScan("gru", RandomScan(12, 4, 4, 1), {x, state})[0]);
  return std::move(builder).Finish().value();
}

TEST(LayerOperationsTest, TheKeptFileGivesTheRightOutputs) {
  const Model model = Model::Load(TESTDATA_DIR "/format_4_layers.smm").value();
  const std::vector<float> inputs = RandomFloats(size_t{48} * 5, 0);
  EXPECT_GT(SnrDb(RunExactly(Layers(), inputs), RunModel(model, inputs)), 120);
  EXPECT_EQ(model.latency(), 1.5);
}

}  // namespace
}  // namespace sparse_matmul::internal
