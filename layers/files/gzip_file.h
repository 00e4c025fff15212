// Reads gzipped files, which only a build with zlib can.

#ifndef LAYERS_FILES_GZIP_FILE_H_
#define LAYERS_FILES_GZIP_FILE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace sparse_matmul::internal {

// As ReadFile, but inflates gzip data, to which `max_bytes` then applies. Other
// data passes through. A truncated or corrupt stream is a DataLoss error.
absl::StatusOr<std::vector<uint8_t>> ReadGzipFile(const std::string& path,
                                                  size_t max_bytes);

// Fails if ReadGzipFile would find the file too large, and takes little memory
// to tell. A pipe, which can be read only once, passes.
absl::Status CheckInflatedSize(const std::string& path, size_t max_bytes);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_FILES_GZIP_FILE_H_
