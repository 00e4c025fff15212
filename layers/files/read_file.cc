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
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 16;

// A megabyte can inflate to a gigabyte, so what proves larger than this is
// measured before it is kept.
constexpr size_t kUnmeasuredBytes = size_t{1} << 25;

// DEFLATE takes at least two bits for a match, which gives at most 258 bytes.
constexpr size_t kMostInflation = 1032;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

File Open(const std::string& path) {
  return {std::fopen(path.c_str(), "rbe"), &std::fclose};
}

// Calls `read(buffer, size)` until it returns zero or has given more than
// `max_bytes`, and returns how much it gave. Appends that to `bytes`, if any.
template <typename Reader>
size_t ReadChunks(Reader read, size_t max_bytes, std::vector<uint8_t>* bytes) {
  std::vector<uint8_t> chunk(kChunkBytes);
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

// Returns the inflated size, and appends the data to `bytes`, if any.
absl::StatusOr<size_t> InflateInto(const std::string& path, size_t max_bytes,
                                   std::vector<uint8_t>* bytes) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(
      gzopen(path.c_str(), "rbe"), &gzclose);
  if (file == nullptr) return absl::ErrnoToStatus(errno, path);

  const size_t size = ReadChunks(
      [&](uint8_t* to, size_t count) {
        return gzfread(to, 1, count, file.get());
      },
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
  if (size > max_bytes) return TooLarge(path, max_bytes);
  return size;
}

absl::StatusOr<std::vector<uint8_t>> Inflate(const std::string& path,
                                             size_t max_bytes,
                                             size_t expected_bytes = 0) {
  std::vector<uint8_t> bytes;
  bytes.reserve(expected_bytes);
  SM_RETURN_IF_ERROR(InflateInto(path, max_bytes, &bytes).status());
  return bytes;
}

}  // namespace

absl::Status TooLarge(const std::string& path, size_t max_bytes) {
  return absl::OutOfRangeError(
      absl::StrCat(path, ": too large: the limit is ", max_bytes, " bytes"));
}

absl::StatusOr<std::vector<uint8_t>> ReadFile(const std::string& path,
                                              size_t max_bytes) {
  const File file = Open(path);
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
             max_bytes, &bytes);
  if (std::ferror(file.get()) != 0) return absl::ErrnoToStatus(errno, path);
  if (bytes.size() > max_bytes) return TooLarge(path, max_bytes);
  return bytes;
}

absl::StatusOr<std::vector<uint8_t>> ReadGzipFile(const std::string& path,
                                                  size_t max_bytes) {
  std::error_code counts_as_a_pipe;
  if (max_bytes <= kUnmeasuredBytes ||
      !std::filesystem::is_regular_file(path, counts_as_a_pipe)) {
    return Inflate(path, max_bytes);
  }
  if (auto bytes = Inflate(path, kUnmeasuredBytes);
      !absl::IsOutOfRange(bytes.status())) {
    return bytes;
  }
  SM_ASSIGN_OR_RETURN(const size_t size, InflateInto(path, max_bytes, nullptr));
  return Inflate(path, max_bytes, size);
}

absl::Status CheckInflatedSize(const std::string& path, size_t max_bytes) {
  std::error_code size_is_unknown;
  const uintmax_t size = std::filesystem::file_size(path, size_is_unknown);
  if (size_is_unknown || size <= max_bytes / kMostInflation) {
    return absl::OkStatus();
  }
  return InflateInto(path, max_bytes, nullptr).status();
}

}  // namespace sparse_matmul::internal
