// The import library has one of two definitions of these, so that a plug-in can
// leave their readers out.

#ifndef TOOLS_IMPORT_LIBRARY_READ_GRAPH_H_
#define TOOLS_IMPORT_LIBRARY_READ_GRAPH_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tools/import/front/convert_source.h"

namespace sparse_matmul::internal {

// `path` is empty if `bytes` come from no file. An error names it.
absl::StatusOr<importer::ConvertedModel> ReadOnnx(
    const std::string& path, absl::Span<const uint8_t> bytes);
absl::StatusOr<importer::ConvertedModel> ReadTflite(
    const std::string& path, absl::Span<const uint8_t> bytes);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_LIBRARY_READ_GRAPH_H_
