#include "numerics/platform/errors.h"
#include "tools/import/library/read_graph.h"

namespace sparse_matmul::internal {
namespace {

absl::Status LeftOut(const std::string& path, const char* format) {
  return InContext(path, absl::UnimplementedError(absl::StrCat(
                             "it looks like ", format,
                             ", which this program was built without")));
}

}  // namespace

absl::StatusOr<importer::ConvertedModel> ReadOnnx(
    const std::string& path, absl::Span<const uint8_t> /*bytes*/) {
  return LeftOut(path, "ONNX");
}

absl::StatusOr<importer::ConvertedModel> ReadTflite(
    const std::string& path, absl::Span<const uint8_t> /*bytes*/) {
  return LeftOut(path, "TFLite");
}

}  // namespace sparse_matmul::internal
