// gzip_file.h in a build that found no zlib.

#include "absl/strings/str_cat.h"
#include "layers/files/gzip_file.h"

namespace sparse_matmul::internal {

absl::StatusOr<std::vector<uint8_t>> ReadGzipFile(const std::string& path,
                                                  size_t max_bytes) {
  return CheckInflatedSize(path, max_bytes);
}

absl::Status CheckInflatedSize(const std::string& path, size_t /*max_bytes*/) {
  return absl::UnimplementedError(absl::StrCat(
      path, ": this library was built without zlib. Unzip the file first"));
}

}  // namespace sparse_matmul::internal
