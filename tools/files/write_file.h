// Writes whole files, so that a failure never damages what was there.

#ifndef TOOLS_FILES_WRITE_FILE_H_
#define TOOLS_FILES_WRITE_FILE_H_

#include <cstdint>
#include <cstdio>
#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"

namespace sparse_matmul::internal {

// Writes a temporary file beside `path`, syncs it and renames it over `path`.
// On failure the temporary file is removed, and the error starts with `path`.
//
// As with a plain write, symbolic links are followed, an existing file keeps
// its permissions, and a read-only one is refused. Devices, pipes and standard
// output cannot be replaced, so they are written directly.
absl::Status WriteFile(const std::string& path,
                       absl::Span<const uint8_t> bytes);

// The same, with all that the file `contents` holds.
absl::Status WriteFile(const std::string& path, FILE* contents);

// Finds, before long work, most of the reasons why that would fail after it.
absl::Status CheckWritable(const std::string& path);

// Whether `path` is where standard output goes, as /dev/stdout is.
bool IsStandardOutput(const std::string& path);

// Refuses an `output` that is one of `inputs`, under whatever name.
absl::Status CheckNotAnInput(const std::string& output,
                             absl::Span<const std::string> inputs);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_FILES_WRITE_FILE_H_
