#include "layers/files/read_file.h"

#include <zlib.h>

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
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"

namespace sparse_matmul::internal {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 16;

absl::Status TooLarge(const std::string& path, size_t max_bytes) {
  return absl::OutOfRangeError(
      absl::StrCat(path, ": too large: the limit is ", max_bytes, " bytes"));
}

// Appends what `read(buffer, size)` gives until it returns zero, or `bytes` is
// longer than `max_bytes`.
template <typename Reader>
void ReadChunks(Reader read, size_t max_bytes, std::vector<uint8_t>& bytes) {
  std::vector<uint8_t> chunk(kChunkBytes);
  while (bytes.size() <= max_bytes) {
    const size_t count = read(chunk.data(), chunk.size());
    if (count == 0) return;
    bytes.insert(bytes.end(), chunk.data(), chunk.data() + count);
  }
}

}  // namespace

absl::StatusOr<std::vector<uint8_t>> ReadFile(const std::string& path,
                                              size_t max_bytes) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      std::fopen(path.c_str(), "rbe"), &std::fclose);
  if (file == nullptr) return absl::ErrnoToStatus(errno, path);

  std::vector<uint8_t> bytes;
  std::error_code size_is_unknown;  // As it is for a pipe.
  const uintmax_t size = std::filesystem::file_size(path, size_is_unknown);
  if (!size_is_unknown) {
    if (size > max_bytes) return TooLarge(path, max_bytes);
    bytes.reserve(size);
  }
  ReadChunks([&](uint8_t* to,
                 size_t count) { return std::fread(to, 1, count, file.get()); },
             max_bytes, bytes);
  if (std::ferror(file.get()) != 0) return absl::ErrnoToStatus(errno, path);
  if (bytes.size() > max_bytes) return TooLarge(path, max_bytes);
  return bytes;
}

absl::StatusOr<std::vector<uint8_t>> ReadGzipFile(const std::string& path,
                                                  size_t max_bytes) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(
      gzopen(path.c_str(), "rbe"), &gzclose);
  if (file == nullptr) return absl::ErrnoToStatus(errno, path);

  std::vector<uint8_t> bytes;
  ReadChunks([&](uint8_t* to,
                 size_t count) { return gzfread(to, 1, count, file.get()); },
             max_bytes, bytes);
  int error = Z_OK;
  // zlib's messages start with the path.
  const absl::string_view message = gzerror(file.get(), &error);
  if (error == Z_ERRNO) return absl::FailedPreconditionError(message);
  if (error != Z_OK) {
    return absl::DataLossError(
        absl::StrCat(path, error == Z_BUF_ERROR ? ": truncated" : ": corrupt",
                     " gzip data", absl::StripPrefix(message, path)));
  }
  if (bytes.size() > max_bytes) return TooLarge(path, max_bytes);
  return bytes;
}

}  // namespace sparse_matmul::internal
