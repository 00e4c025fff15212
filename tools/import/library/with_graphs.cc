
#include "numerics/platform/errors.h"
#include "tools/import/library/read_graph.h"
#include "tools/import/onnx/import_onnx.h"
#include "tools/import/tflite/import_tflite.h"

namespace sparse_matmul::internal {

absl::StatusOr<importer::ConvertedModel> ReadOnnx(
    const std::string& path, absl::Span<const uint8_t> bytes) {
  return ImportOnnx(path, bytes, {});
}

absl::StatusOr<importer::ConvertedModel> ReadTflite(
    const std::string& path, absl::Span<const uint8_t> bytes) {
  return InContext(path, ImportTflite(bytes, {}));
}

}  // namespace sparse_matmul::internal
