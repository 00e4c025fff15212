#include "layers/model/graph/graph.h"

#include <cstdint>
#include <limits>
#include <string>
#include <variant>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/files/little_endian.h"
#include "layers/limits.h"
#include "tests/layers/model/format_1_graph.h"
#include "tests/support/status_matchers.h"

namespace sparse_matmul::internal {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

Linear& Layer(Graph& graph, int index) {
  return std::get<Linear>(graph.nodes[index].operation);
}
BlockCsr& Floats(Graph& graph) { return Layer(graph, 0).matrix.weights; }
Matrix& Fixed(Graph& graph) { return Layer(graph, 1).matrix; }

struct Fault {
  const char* message;
  void (*apply)(Graph& graph);
};

void ExpectRefused(absl::Span<const Fault> faults) {
  for (const Fault& fault : faults) {
    Graph graph = Format1Graph();
    fault.apply(graph);
    EXPECT_THAT(Validate(graph), FailsWith(fault.message));
  }
}

TEST(ValidateTest, AcceptsASoundGraph) {
  EXPECT_THAT(Validate(Format1Graph()), IsOk());
}

TEST(ValidateTest, AcceptsAMatrixWithNoBlocks) {
  Graph graph = Format1Graph();
  Floats(graph) = {ElementType::kFloat32, 3, 5, {4, 4}, {0, 0}, {}, {}};
  EXPECT_THAT(Validate(graph), IsOk());
}

TEST(ValidateTest, RefusesBadWiring) {
  ExpectRefused({
      {"no input", [](Graph& g) { g.inputs.clear(); }},
      {"no output", [](Graph& g) { g.outputs.clear(); }},
      {"input \"audio\": the name is used twice",
       [](Graph& g) { g.inputs[1].name = "audio"; }},
      {"value -1 does not exist", [](Graph& g) { g.inputs[0].value = -1; }},
      {"value 7 does not exist", [](Graph& g) { g.outputs[0].value = 7; }},
      {"value 0 has two sources", [](Graph& g) { g.states[0].previous = 0; }},
      {"value 2 has two sources", [](Graph& g) { g.nodes[0].outputs = {2}; }},
      {"value 7 has no source", [](Graph& g) { g.value_sizes.push_back(1); }},
      {"layer \"b\": value 5 is read before",
       [](Graph& g) { g.nodes[1].inputs = {5}; }},
      {"maps sizes [5] to [3]", [](Graph& g) { g.nodes[0].inputs = {1}; }},
      {"maps sizes [5] to [3]", [](Graph& g) { g.nodes[0].inputs.clear(); }},
      {"is given [5] and [4]", [](Graph& g) { g.value_sizes[3] = 4; }},
      {"holds 3 values but is given 2", [](Graph& g) { g.states[0].next = 4; }},
      {"initial state has 0", [](Graph& g) { g.states[0].initial.clear(); }},
  });
}

TEST(ValidateTest, RefusesOperationsThatDoNotFitTheirValues) {
  // The node reads 5 values and writes 3.
  const std::pair<Operation, const char*> cases[] = {
      {Constant{{1, 2, 3}}, "maps sizes [] to [3]"},
      {Gather{{0, 1}}, "to [2]"},
      {Gather{{0, 5, 1}}, "index 5 is outside"},
      {Gather{{0, -2, 1}}, "index -2 is outside"},
      {Unary{}, "maps sizes [3] to [3]"},
      {Unary{UnaryFunction{kUnaryFunctions}}, "is unknown"},
      {Unary{UnaryFunction::kElu, NAN}, "is NaN"},
      {Binary{}, "maps sizes [3, 3]"},
      {Binary{BinaryFunction{kBinaryFunctions}}, "is unknown"},
      {Reduce{}, "maps sizes [3] to [3]"},
      {Reduce{Reduction{kReductions}}, "is unknown"},
      {Where{}, "maps sizes [3, 3, 3] to [3]"},
      {GruCell{}, "maps sizes [9, 9, 3]"},
      {LstmCell{}, "maps sizes [12, 12, 3] to [3, 3]"},
  };
  for (const auto& [operation, message] : cases) {
    Graph graph = Format1Graph();
    graph.nodes[0].operation = operation;
    EXPECT_THAT(Validate(graph), FailsWith(message));
  }
  ExpectRefused({
      {"maps sizes [10] to [6]", [](Graph& g) { Layer(g, 0).positions = 2; }},
      {"it has no output", [](Graph& g) { g.nodes[0].outputs.clear(); }},
  });
}

TEST(ValidateTest, RefusesSizesPastTheLimits) {
  ExpectRefused({
      {"a vector has 0 values", [](Graph& g) { g.value_sizes[0] = 0; }},
      {"from 1 to", [](Graph& g) { g.value_sizes[0] = kMaxDimension + 1; }},
      {"vectors hold",
       [](Graph& g) { g.value_sizes.resize(99, kMaxDimension); }},
      {"more than 65536 layers",
       [](Graph& g) { g.nodes.resize(kMaxNodes + 1); }},
      {"the outputs hold more than",
       [](Graph& g) {
         g.value_sizes.push_back(kMaxDimension);
         g.inputs.push_back({"wide", 7});
         for (int i = 0; i < 16; ++i)
           g.outputs.push_back({std::to_string(i), 7});
       }},
      {"the matrix is -3x5", [](Graph& g) { Floats(g).rows = -3; }},
      {"each side", [](Graph& g) { Floats(g).cols = INT32_MAX; }},
  });
}

TEST(ValidateTest, RefusesMalformedBlocks) {
  ExpectRefused({
      {"blocks of 0x4", [](Graph& g) { Floats(g).block.height = 0; }},
      {"fixed32", [](Graph& g) { Floats(g).type = ElementType::kFixed32; }},
      {"row starts", [](Graph& g) { Floats(g).row_starts.clear(); }},
      {"row starts",
       [](Graph& g) {
         Floats(g).row_starts = {1, 2};
       }},
      {"row starts",
       [](Graph& g) {
         Floats(g).row_starts = {0, 3};
       }},
      {"row starts",
       [](Graph& g) {
         Fixed(g).weights.row_starts = {0, 9, 2};
       }},
      {"columns of",
       [](Graph& g) {
         Floats(g).block_cols = {1, 1};
       }},
      {"columns of",
       [](Graph& g) {
         Floats(g).block_cols = {-1, 1};
       }},
      {"columns of",
       [](Graph& g) {
         Floats(g).block_cols = {0, 2};
       }},
      {"127 bytes", [](Graph& g) { Floats(g).values.pop_back(); }},
      {"outside the matrix, at row 3, column 0",
       [](Graph& g) { StoreLittleEndian(1.0F, Floats(g).values.data(), 12); }},
      {"outside the matrix, at row 0, column 5",
       [](Graph& g) { StoreLittleEndian(1.0F, Floats(g).values.data(), 17); }},
      {"the bias has 2", [](Graph& g) { Layer(g, 0).bias.pop_back(); }},
  });
}

TEST(ValidateTest, RefusesNumbersThatAreNotFinite) {
  ExpectRefused({
      {"weight at row 1, column 4 is NaN",
       [](Graph& g) { StoreLittleEndian(kNan, Floats(g).values.data(), 20); }},
      {"layer \"d\": the weight at row 0, column 0 is infinite",
       [](Graph& g) { Layer(g, 3).matrix.weights.values[1] = 0x7C; }},
      {"bias is NaN at index 1", [](Graph& g) { Layer(g, 0).bias[1] = kNan; }},
      {"scales is NaN", [](Graph& g) { Fixed(g).row_scales[0] = kNan; }},
      {"state is NaN", [](Graph& g) { g.states[0].initial[0] = kNan; }},
  });
}

TEST(ValidateTest, RefusesBadFixedPoint) {
  ExpectRefused({
      {"scales has 0", [](Graph& g) { Fixed(g).row_scales.clear(); }},
      {"input limit is 0", [](Graph& g) { Fixed(g).input_limit = 0; }},
      {"limit is 32768", [](Graph& g) { Fixed(g).input_limit = 32768; }},
      {"only fixed16", [](Graph& g) { Layer(g, 0).matrix.input_limit = 1; }},
      {"row 0 holds -32768",
       [](Graph& g) {
         StoreLittleEndian<int16_t>(-32768, Fixed(g).weights.values.data());
       }},
  });
}

TEST(ValidateTest, HoldsInt8ToItsOwnRange) {
  const auto as_int8 = [](Graph& g, int limit, uint8_t weight) {
    Matrix& matrix = Fixed(g);
    matrix.weights.type = ElementType::kInt8;
    matrix.weights.values.assign(matrix.weights.values.size() / 2, 0);
    matrix.weights.values[0] = weight;
    matrix.input_limit = limit;
  };
  Graph graph = Format1Graph();
  as_int8(graph, 127, 0x81);
  EXPECT_THAT(Validate(graph), IsOk());
  as_int8(graph = Format1Graph(), 128, 0x81);
  EXPECT_THAT(Validate(graph), FailsWith("limit is 128"));
  as_int8(graph = Format1Graph(), 127, 0x80);
  EXPECT_THAT(Validate(graph), FailsWith("row 0 holds -128"));
}

TEST(ValidateTest, DrawsTheOverflowLineExactly) {
  Graph graph = Format1Graph();
  Fixed(graph).input_limit = 32767;
  uint8_t* row = Fixed(graph).weights.values.data();
  StoreLittleEndian<int16_t>(32767, row, 0);
  StoreLittleEndian<int16_t>(-32767, row, 1);
  StoreLittleEndian<int16_t>(4, row, 2);  // 65538 * 32767 is INT32_MAX - 1.
  EXPECT_THAT(Validate(graph), IsOk());
  StoreLittleEndian<int16_t>(5, row, 2);
  EXPECT_THAT(Validate(graph), FailsWith("row 0 could overflow"));
}

}  // namespace
}  // namespace sparse_matmul::internal
