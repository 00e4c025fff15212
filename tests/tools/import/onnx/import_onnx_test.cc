#include "tools/import/onnx/import_onnx.h"

#include <filesystem>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_folder.h"
#include "tests/tools/import/onnx/wire.h"

namespace sparse_matmul::internal {
namespace {

// Models in files are in tests/tools/cli. These are ones that have no file.

using ::testing::IsEmpty;
using ::testing::StartsWith;
using wire::Bytes;
using wire::Integer;

// y = x `type` w, where `data` is the fields that give w its one value.
std::string ModelWith(const std::string& data, const std::string& type = "Add",
                      int opset = 17) {
  const std::string shape = Bytes(2, Bytes(1, Integer(1, 1)));
  const std::string graph =
      Bytes(11, Bytes(1, "x") + Bytes(2, Bytes(1, Integer(1, 1) + shape))) +
      Bytes(5, Bytes(8, "w") + Integer(2, 1) + data) +
      Bytes(1, Bytes(1, "x") + Bytes(1, "w") + Bytes(2, "y") + Bytes(4, type)) +
      Bytes(12, Bytes(1, "y"));
  return Bytes(7, graph) + Bytes(8, Integer(2, opset));
}

absl::StatusOr<OnnxModel> Import(const std::string& bytes,
                                 const std::string& path = "") {
  return ImportOnnx(path, wire::SpanOf(bytes), {});
}

TEST(OnnxWithoutPathTest, ListsNoFile) {
  const auto model = Import(ModelWith(Bytes(9, wire::Raw(2))));
  ASSERT_THAT(model, IsOk());
  EXPECT_THAT(model->files, IsEmpty());
}

TEST(OnnxWithoutPathTest, ErrorsStartWithTheirCause) {
  const std::string data = Bytes(9, wire::Raw(2));
  for (const std::string& bytes :
       {std::string("junk"), ModelWith(data, "Add", 6),
        ModelWith(data, "Unknown")}) {
    const std::string cause(Import(bytes).status().message());
    EXPECT_THAT(cause, testing::Not(StartsWith(":")));
    EXPECT_EQ(Import(bytes, "m.onnx").status().message(), "m.onnx: " + cause);
  }
}

TEST(OnnxWithoutPathTest, RefusesASideFileInTheWorkingDirectory) {
  const std::string bytes = ModelWith(
      Bytes(13, Bytes(1, "location") + Bytes(2, "side")) + Integer(14, 1));
  const TempFolder folder;
  folder.Write("side", wire::Raw(2));
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(folder.Path());
  EXPECT_THAT(Import(bytes, "m.onnx"), IsOk());
  EXPECT_THAT(Import(bytes), FailsWith("needs the side file \"side\", so the "
                                       "model must be loaded from a file"));
  std::filesystem::current_path(before);
}

}  // namespace
}  // namespace sparse_matmul::internal
