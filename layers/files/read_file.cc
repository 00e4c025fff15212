#include "layers/files/read_file.h"

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "numerics/platform/files.h"

namespace sparse_matmul::internal {

size_t ReadChunks(absl::FunctionRef<size_t(uint8_t*, size_t)> read,
                  size_t max_bytes, std::vector<uint8_t>* bytes) {
  std::vector<uint8_t> chunk(size_t{1} << 16);
  size_t total = 0;
  while (total <= max_bytes) {
    const size_t count = read(chunk.data(), chunk.size());
    if (count == 0) break;
    total += count;
    if (bytes != nullptr) {
      bytes->insert(bytes->end(), chunk.data(), chunk.data() + count);
    }
  }
  return total;
}

std::optional<uintmax_t> FileSize(const std::string& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(NativePath(path), error);
  return error ? std::nullopt : std::optional(size);
}

absl::Status TooLarge(const std::string& path, size_t max_bytes) {
  return absl::OutOfRangeError(
      absl::StrCat(path, ": too large: the limit is ", max_bytes, " bytes"));
}

absl::StatusOr<std::vector<uint8_t>> ReadFile(const std::string& path,
                                              size_t max_bytes) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(OpenToRead(path),
                                                             &std::fclose);
  if (file == nullptr) return absl::ErrnoToStatus(errno, path);

  std::vector<uint8_t> bytes;
  if (const std::optional<uintmax_t> size = FileSize(path)) {
    if (*size > max_bytes) return TooLarge(path, max_bytes);
    bytes.reserve(static_cast<size_t>(*size));
  }
  ReadChunks([&](uint8_t* to,
                 size_t count) { return std::fread(to, 1, count, file.get()); },
             max_bytes, &bytes);
  if (std::ferror(file.get()) != 0) return absl::ErrnoToStatus(errno, path);
  if (bytes.size() > max_bytes) return TooLarge(path, max_bytes);
  return bytes;
}

}  // namespace sparse_matmul::internal
