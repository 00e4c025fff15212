// Keeps an output's name true to its format.

#ifndef TOOLS_FILES_OUTPUT_NAME_H_
#define TOOLS_FILES_OUTPUT_NAME_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace sparse_matmul::internal {

// The last dot of the file's name and what follows it, in lower case. It is
// empty for a name such as /dev/stdout.
std::string ExtensionOf(const std::string& path);

// Refuses a `path` that has the extension of a well-known format, unless that
// is among `own`, of which the first is the usual one. `what` is to be written.
absl::Status CheckNotAnotherFormat(const std::string& path,
                                   absl::string_view what,
                                   absl::Span<const absl::string_view> own);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_FILES_OUTPUT_NAME_H_
