// Turns an ONNX file into a float32 graph that runs one step at a time.

#ifndef TOOLS_IMPORT_ONNX_IMPORT_ONNX_H_
#define TOOLS_IMPORT_ONNX_IMPORT_ONNX_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tools/import/front/convert_source.h"

namespace sparse_matmul::internal {

struct OnnxModel : importer::ConvertedModel {
  std::vector<std::string> files;  // Every file that it was read from.
};

// `bytes` is the contents of the file at `path`. With an empty path no file is
// read, so a model with a side file is refused. An error names the file, if
// any, and the cause. If nodes cannot be run, it lists all of them, one a line.
absl::StatusOr<OnnxModel> ImportOnnx(const std::string& path,
                                     absl::Span<const uint8_t> bytes,
                                     const importer::PortOptions& options);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_ONNX_IMPORT_ONNX_H_
