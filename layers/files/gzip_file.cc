#include "layers/files/gzip_file.h"

#include <zlib.h>

#include <cerrno>
#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "layers/files/read_file.h"
#include "numerics/platform/files.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

// A megabyte can inflate to a gigabyte, so what proves larger than this is
// measured before it is kept.
constexpr size_t kUnmeasuredBytes = size_t{1} << 25;

// DEFLATE takes at least two bits for a match, which gives at most 258 bytes.
constexpr size_t kMostInflation = 1032;

gzFile Open(const std::string& path) {
#ifdef _WIN32
  return gzopen_w(NativePath(path).c_str(), "rb");
#else
  return gzopen(NativePath(path).c_str(), "rbe");
#endif
}

// Returns the inflated size, and appends the data to `bytes`, if any.
absl::StatusOr<size_t> InflateInto(const std::string& path, size_t max_bytes,
                                   std::vector<uint8_t>* bytes) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(Open(path), &gzclose);
  if (file == nullptr) return absl::ErrnoToStatus(errno, path);

  int error = Z_OK;
  const size_t size = ReadChunks(
      [&](uint8_t* to, size_t count) -> size_t {
        // From zlib 1.3.2 on, another read would forget a truncation.
        gzerror(file.get(), &error);
        return error == Z_OK ? gzfread(to, 1, count, file.get()) : 0;
      },
      max_bytes, bytes);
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

absl::StatusOr<std::vector<uint8_t>> ReadGzipFile(const std::string& path,
                                                  size_t max_bytes) {
  if (max_bytes <= kUnmeasuredBytes || !FileSize(path).has_value()) {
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
  if (FileSize(path).value_or(0) <= max_bytes / kMostInflation)
    return absl::OkStatus();
  return InflateInto(path, max_bytes, nullptr).status();
}

}  // namespace sparse_matmul::internal
