#include "layers/model/file/model_file.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "flatbuffers/flatbuffers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "layers/files/little_endian.h"
#include "layers/files/read_file.h"
#include "layers/limits.h"
#include "layers/model/file/checksum.h"
#include "model_generated.h"
#include "tests/layers/model/format_1_graph.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_folder.h"

namespace sparse_matmul::internal {
namespace {

using ::testing::Pointwise;
using Bytes = std::vector<uint8_t>;

constexpr char kFormat1File[] = TESTDATA_DIR "/format_1.smm";

Bytes SoundFile() { return SerializeModel(Format1Graph()).value(); }

// Replaces the last word of `file` with the checksum of the rest.
Bytes Resealed(Bytes file) {
  const size_t size = file.size() - sizeof(uint32_t);
  StoreLittleEndian<uint32_t>(Checksum({file.data(), size}), &file[size]);
  return file;
}

// A file of nothing but `nodes`, made as another writer would make it.
Bytes ForeignFile(flatbuffers::FlatBufferBuilder& builder, uint32_t version,
                  const std::vector<flatbuffers::Offset<schema::Node>>& nodes) {
  schema::FinishSizePrefixedModelBuffer(
      builder, schema::CreateModelDirect(builder, version, nullptr, nullptr,
                                         nullptr, nullptr, &nodes));
  Bytes file(builder.GetBufferPointer(),
             builder.GetBufferPointer() + builder.GetSize());
  file.resize(file.size() + sizeof(uint32_t));
  return Resealed(file);
}

auto Fields(const Port& port) { return std::tie(port.name, port.value); }

auto Fields(const State& state) {
  return std::tie(state.name, state.previous, state.next, state.initial);
}

auto Fields(const Node& node) {
  const auto& [matrix, bias, positions] = std::get<Linear>(node.operation);
  const BlockCsr& csr = matrix.weights;
  return std::tie(node.name, node.inputs, node.outputs, bias, matrix.row_scales,
                  matrix.input_limit, csr.type, csr.rows, csr.cols, csr.block,
                  csr.row_starts, csr.block_cols, csr.values);
}

MATCHER(SameFields, "") {
  return Fields(std::get<0>(arg)) == Fields(std::get<1>(arg));
}

void ExpectFormat1Graph(const absl::StatusOr<Graph>& graph) {
  ASSERT_THAT(graph, IsOk());
  const Graph expected = Format1Graph();
  EXPECT_EQ(graph->value_sizes, expected.value_sizes);
  EXPECT_THAT(graph->inputs, Pointwise(SameFields(), expected.inputs));
  EXPECT_THAT(graph->outputs, Pointwise(SameFields(), expected.outputs));
  EXPECT_THAT(graph->states, Pointwise(SameFields(), expected.states));
  EXPECT_THAT(graph->nodes, Pointwise(SameFields(), expected.nodes));
}

TEST(ModelFileTest, RoundTripsAtAnyAlignment) {
  for (size_t offset = 0; offset < 8; ++offset) {
    Bytes file = SoundFile();
    file.insert(file.begin(), offset, 0);
    ExpectFormat1Graph(ParseModel(absl::MakeSpan(file).subspan(offset)));
  }
}

TEST(ModelFileTest, OpensAFileOfFormat1) {
  ExpectFormat1Graph(ReadModelFile(kFormat1File));
}

TEST(ModelFileTest, WritesTheSameBytesWithEveryCompiler) {
  EXPECT_EQ(SoundFile(), ReadFile(kFormat1File, kMaxModelBytes).value());
}

TEST(ModelFileTest, DoesNotWriteAnInvalidGraph) {
  EXPECT_THAT(SerializeModel(Graph{}), FailsWith("no input"));
}

TEST(ModelFileTest, NamesAFileThatIsNotAModel) {
  const TempFolder folder;
  const std::string path = folder.Write("a.smm", std::string(100, 'x'));
  EXPECT_THAT(ReadModelFile(path), FailsWith(path + ": not a model file"));
  EXPECT_THAT(ParseModel({}), FailsWith("it is empty"));
}

TEST(ModelFileTest, RefusesEveryTruncation) {
  for (Bytes file = SoundFile(); file.size() > 1;) {
    file.pop_back();
    ASSERT_THAT(ParseModel(file), FailsWith("truncated")) << file.size();
  }
}

TEST(ModelFileTest, RefusesTrailingBytes) {
  Bytes file = SoundFile();
  file.push_back(0);
  EXPECT_THAT(ParseModel(file), FailsWith("corrupt"));
}

TEST(ModelFileTest, RefusesEveryFlippedBit) {
  const Bytes sound = SoundFile();
  for (size_t bit = 0; bit < 8 * sound.size(); ++bit) {
    Bytes file = sound;
    file[bit / 8] ^= 1 << (bit % 8);
    // Damage to the size or the identifier reads as another fault.
    ASSERT_THAT(ParseModel(file), FailsWith(bit / 8 < 12 ? "" : "corrupt"));
  }
}

// The checksum does not stop a faulty writer. This has teeth under ASan.
TEST(ModelFileTest, DamageUnderAGoodChecksumGivesAnErrorOrAValidGraph) {
  const Bytes sound = SoundFile();
  size_t refused = 0;
  for (size_t i = 0; i < sound.size(); ++i) {
    for (const uint8_t flip : {0x01, 0x04, 0x80, 0xFF}) {
      Bytes file = sound;
      file[i] ^= flip;
      const absl::StatusOr<Graph> graph = ParseModel(Resealed(file));
      if (graph.ok()) {
        ASSERT_THAT(SerializeModel(*graph), IsOk());
      } else {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, sound.size());
}

TEST(ModelFileTest, AnUnknownOperationNeedsANewerFormat) {
  const auto file_of_version = [](uint32_t version) {
    flatbuffers::FlatBufferBuilder builder;
    const auto node = schema::CreateNode(builder, {}, {}, {},
                                         static_cast<schema::Operation>(200),
                                         schema::CreatePort(builder).Union());
    return ForeignFile(builder, version, {node});
  };
  EXPECT_THAT(ParseModel(file_of_version(1)), FailsWith("corrupt"));
  EXPECT_THAT(ParseModel(file_of_version(1000)),
              FailsWith("newer release, in format 1000"));
}

TEST(ModelFileTest, OnlyWhatFormat4AddsClaimsIt) {
  const auto format = [](const Operation& operation, int inputs) {
    const Graph graph{{1, 1},
                      {{"x", 0}},
                      {{"y", 1}},
                      {},
                      {{"node", std::vector<int>(inputs), {1}, operation}}};
    const Bytes file = SerializeModel(graph).value();
    return schema::GetSizePrefixedModel(file.data())->format_version();
  };
  EXPECT_EQ(format(Binary{BinaryFunction::kMax}, 2), 1);
  EXPECT_EQ(format(Reduce{Reduction::kMax}, 1), 1);
  EXPECT_EQ(format(Constant{{-3e38F}}, 0), 1);
  EXPECT_EQ(format(Binary{BinaryFunction::kMinimum}, 2), 4);
  EXPECT_EQ(format(Reduce{Reduction::kMaximum}, 1), 4);
  EXPECT_EQ(format(Constant{{-INFINITY}}, 0), 4);
  EXPECT_EQ(format(Where{}, 3), 4);
  EXPECT_EQ(format(Unary{UnaryFunction::kSin}, 1), 4);
}

TEST(ModelFileTest, RefusesToCopyOneArrayManyTimes) {
  flatbuffers::FlatBufferBuilder builder;
  const auto linear =
      schema::CreateLinear(builder, schema::CreateMatrix(builder));
  const auto shared =
      schema::CreateNode(builder, builder.CreateString(std::string(1000, 'x')),
                         {}, {}, schema::Operation::Linear, linear.Union());
  EXPECT_THAT(ParseModel(ForeignFile(builder, 1, {shared, shared, shared})),
              FailsWith("arrays overlap"));
}

}  // namespace
}  // namespace sparse_matmul::internal
