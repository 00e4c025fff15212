#include "numerics/platform/errors.h"
#include "tools/import/library/read_onnx.h"

namespace sparse_matmul::internal {

absl::StatusOr<importer::ConvertedModel> ReadOnnx(
    const std::string& path, absl::Span<const uint8_t> /*bytes*/) {
  return InContext(
      path, absl::UnimplementedError("it looks like ONNX, which this program "
                                     "was built without"));
}

}  // namespace sparse_matmul::internal
