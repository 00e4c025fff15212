// Turns a TensorFlow Lite file into a float32 graph that runs one step at a
// time.

#ifndef TOOLS_IMPORT_TFLITE_IMPORT_TFLITE_H_
#define TOOLS_IMPORT_TFLITE_IMPORT_TFLITE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "tools/import/front/convert_source.h"

namespace sparse_matmul::internal {

inline bool LooksLikeTflite(absl::Span<const uint8_t> bytes) {
  return bytes.size() >= 8 &&
         absl::string_view(reinterpret_cast<const char*>(&bytes[4]), 4) ==
             "TFL3";
}

// If nodes cannot be run, the error lists all of them, one a line.
absl::StatusOr<importer::ConvertedModel> ImportTflite(
    absl::Span<const uint8_t> bytes, const importer::PortOptions& options);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_TFLITE_IMPORT_TFLITE_H_
