// Reads whole files. An error starts with the path and gives the cause.

#ifndef LAYERS_FILES_READ_FILE_H_
#define LAYERS_FILES_READ_FILE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace sparse_matmul::internal {

// The OutOfRange error for a file of more than `max_bytes`.
absl::Status TooLarge(const std::string& path, size_t max_bytes);

// The contents of a file or pipe. More than `max_bytes` is an OutOfRange error,
// and a missing file is NotFound.
absl::StatusOr<std::vector<uint8_t>> ReadFile(const std::string& path,
                                              size_t max_bytes);

// Calls `read(buffer, size)` until it returns zero or has given more than
// `max_bytes`, and returns how much it gave. Appends that to `bytes`, if any.
size_t ReadChunks(absl::FunctionRef<size_t(uint8_t*, size_t)> read,
                  size_t max_bytes, std::vector<uint8_t>* bytes);

// Unknown for a pipe, and for a file that is missing.
std::optional<uintmax_t> FileSize(const std::string& path);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_FILES_READ_FILE_H_
