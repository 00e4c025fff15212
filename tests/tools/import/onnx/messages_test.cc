#include "tools/import/onnx/messages.h"

#include <cstdint>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/status_matchers.h"
#include "tests/tools/import/onnx/wire.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

using ::testing::ElementsAre;
using wire::Bytes;
using wire::Integer;
using wire::Raw;
using wire::Tag;
using wire::Varint;

constexpr char kCorrupt[] = "not an ONNX model, or is truncated or corrupt";

std::string Repeated(const std::string& bytes, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += bytes;
  return all;
}

class OnnxMessagesTest : public testing::Test {
 protected:
  absl::StatusOr<ModelProto> Parse(const std::string& graph) {
    file_ = Bytes(7, graph);
    return ParseModelProto(wire::SpanOf(file_));
  }

  std::string file_;
};

TEST_F(OnnxMessagesTest, JoinsPackedAndUnpackedNumbers) {
  const auto model = Parse(
      Bytes(5, Integer(1, 2) + Bytes(1, Varint(300) + Varint(-1)) +
                   Bytes(1, "") + Integer(1, 4) + Bytes(4, Raw(1) + Raw(2)) +
                   Tag(4, 5) + Raw(3) + Integer(5, -7)));
  ASSERT_THAT(model, IsOk());
  const TensorProto& tensor = model->graph->initializer.at(0);
  EXPECT_THAT(tensor.dims, ElementsAre(2, 300, -1, 4));
  EXPECT_THAT(tensor.float_data, ElementsAre(1, 2, 3));
  EXPECT_THAT(tensor.int32_data, ElementsAre(-7));
}

TEST_F(OnnxMessagesTest, SkipsWhatItDoesNotKnow) {
  const std::string group = Tag(30, 3) + Integer(2, 9) + Tag(30, 4);
  const std::string unknown =
      group + Integer(19000, 1) + Tag(31, 1) + "12345678";
  const std::string wrong_types =
      Bytes(2, "a") + Integer(8, 1) + Integer(4, 1) + Integer(13, 1);
  const auto model =
      Parse(Bytes(5, Integer(2, 1) + Bytes(8, "w") + Integer(14, 1) + unknown +
                         wrong_types + Integer(14, 2)));
  ASSERT_THAT(model, IsOk());
  const TensorProto& tensor = model->graph->initializer.at(0);
  EXPECT_EQ(tensor.data_type, 1);
  EXPECT_EQ(tensor.name, "w");
  EXPECT_EQ(tensor.data_location, TensorProto::kExternal);
  EXPECT_TRUE(tensor.float_data.empty());
  EXPECT_TRUE(tensor.external_data.empty());
}

TEST_F(OnnxMessagesTest, KeepsTheLastValueAndMergesMessages) {
  const auto model = Parse(Bytes(
      1, Bytes(5, Integer(3, 5) + Integer(3, 0) + Bytes(5, Integer(1, 2)) +
                      Bytes(5, Integer(1, 3)))));
  ASSERT_THAT(model, IsOk());
  const AttributeProto& attribute = model->graph->node.at(0).attribute.at(0);
  EXPECT_EQ(attribute.i, 0);
  EXPECT_FALSE(attribute.f.has_value());
  ASSERT_EQ(attribute.t.size(), 1);
  EXPECT_THAT(attribute.t[0].dims, ElementsAre(2, 3));
}

TEST_F(OnnxMessagesTest, AnAxisHasASizeOrAName) {
  const std::string size = Integer(1, 4);
  const std::string name = Bytes(2, "time");
  const std::string shape = Bytes(1, size + name) + Bytes(1, name + size);
  const auto model = Parse(Bytes(11, Bytes(2, Bytes(1, Bytes(2, shape)))));
  ASSERT_THAT(model, IsOk());
  const auto& dims = model->graph->input.at(0).type.tensor_type.shape->dim;
  EXPECT_EQ(dims.at(0).dim_value, 0);
  EXPECT_EQ(dims.at(0).dim_param, "time");
  EXPECT_EQ(dims.at(1).dim_value, 4);
  EXPECT_EQ(dims.at(1).dim_param, "");
}

TEST_F(OnnxMessagesTest, RefusesBrokenFields) {
  for (const std::string& tensor :
       {Integer(0, 1), Tag(1, 0), Tag(1, 6), Tag(1, 4), Tag(1, 3),
        Tag(1, 3) + Tag(2, 4), Tag(4, 5) + "123", Bytes(4, "12345"),
        Bytes(1, "\x80"), Tag(1, 0) + Repeated("\x80", 10) + "\x01",
        Tag(9, 2) + Varint((uint64_t{1} << 32) + 1) + "a"}) {
    EXPECT_THAT(Parse(Bytes(5, tensor)), FailsWith(kCorrupt))
        << testing::PrintToString(tensor);
  }
  EXPECT_THAT(ParseModelProto({}), FailsWith(kCorrupt));
}

TEST_F(OnnxMessagesTest, BoundsTheDepth) {
  std::string graph;
  for (int i = 0; i < 33; ++i) graph = Bytes(1, Bytes(5, Bytes(6, graph)));
  EXPECT_THAT(Parse(graph), IsOk());
  EXPECT_THAT(Parse(Bytes(1, Bytes(5, Bytes(6, graph)))), FailsWith(kCorrupt));
  EXPECT_THAT(
      Parse(Repeated(Tag(30, 3), 1 << 20) + Repeated(Tag(30, 4), 1 << 20)),
      FailsWith(kCorrupt));
}

TEST_F(OnnxMessagesTest, BoundsTheMemory) {
  const std::string empty = Repeated(Bytes(5, ""), 1 << 20);
  EXPECT_THAT(Parse(empty), FailsWith("bytes of memory"));
  EXPECT_THAT(Parse(Bytes(1, empty)), FailsWith("bytes of memory"));
  // Real data is within the bound, however well it packs.
  EXPECT_THAT(Parse(Bytes(5, Bytes(7, std::string(9 << 20, 1)))), IsOk());
}

}  // namespace
}  // namespace sparse_matmul::internal::importer::onnx_reader
