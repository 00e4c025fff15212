// Reads whole files. An error starts with the path and gives the cause.

#ifndef LAYERS_FILES_READ_FILE_H_
#define LAYERS_FILES_READ_FILE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace sparse_matmul::internal {

// The OutOfRange error for a file of more than `max_bytes`.
absl::Status TooLarge(const std::string& path, size_t max_bytes);

// The contents of a file or pipe. More than `max_bytes` is an OutOfRange error,
// and a missing file is NotFound.
absl::StatusOr<std::vector<uint8_t>> ReadFile(const std::string& path,
                                              size_t max_bytes);

// The same, but inflates gzip data, to which `max_bytes` then applies. Other
// data passes through. A truncated or corrupt stream is a DataLoss error.
absl::StatusOr<std::vector<uint8_t>> ReadGzipFile(const std::string& path,
                                                  size_t max_bytes);

// Fails if ReadGzipFile would find the file too large, and takes little memory
// to tell. A pipe, which can be read only once, passes.
absl::Status CheckInflatedSize(const std::string& path, size_t max_bytes);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_FILES_READ_FILE_H_
