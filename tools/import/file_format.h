// Tells formats of weights apart.

#ifndef TOOLS_IMPORT_FILE_FORMAT_H_
#define TOOLS_IMPORT_FILE_FORMAT_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace sparse_matmul::internal {

enum class FileFormat {
  kNpy,
  kMatrixMarket,
  kNpz,
  kSafetensors,
  kOnnx,
  kTflite,
  kKeras,
  kPyTorch,
  kJson
};

// Goes by the contents, since names such as ".ckpt" and ".bin" say little, and
// by the extension only for a file too damaged to recognise.
absl::StatusOr<FileFormat> DetectFormat(const std::string& path,
                                        absl::Span<const uint8_t> file);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_FILE_FORMAT_H_
