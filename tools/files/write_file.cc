#include "tools/files/write_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <random>
#include <string>
#include <system_error>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

namespace fs = std::filesystem;

// The outcome of a system call that has just returned `result`.
absl::Status Check(int64_t result) {
  return result < 0 ? absl::ErrnoToStatus(errno, "cannot write")
                    : absl::OkStatus();
}

absl::Status WriteAll(int fd, absl::Span<const uint8_t> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    SM_RETURN_IF_ERROR(Check(written));
    bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

// Writes all that the file is to hold.
using Contents = absl::FunctionRef<absl::Status(int fd)>;

absl::Status WriteDirectly(const std::string& path, Contents write_to) {
  const int fd = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  SM_RETURN_IF_ERROR(Check(fd));
  absl::Status status = write_to(fd);
  status.Update(Check(close(fd)));
  return status;
}

// Unlike fs::canonical, this also follows a link to a file that is not there
// yet. The caller has ruled out a cycle.
fs::path FollowLinks(fs::path path) {
  while (true) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / target;
  }
}

// Without a `mode`, the umask decides.
absl::Status Replace(const fs::path& path, std::optional<mode_t> mode,
                     Contents write_to) {
  const fs::path temporary =
      path.parent_path() /
      absl::StrCat(".sparse-matmul-", std::random_device()(), ".tmp");
  const int fd =
      open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
           mode.value_or(DEFFILEMODE));
  SM_RETURN_IF_ERROR(Check(fd));
  absl::Status status = write_to(fd);
  if (mode.has_value()) status.Update(Check(fchmod(fd, *mode)));
  status.Update(Check(fsync(fd)));
  status.Update(Check(close(fd)));
  if (status.ok()) status = Check(std::rename(temporary.c_str(), path.c_str()));
  if (!status.ok()) unlink(temporary.c_str());
  return status;
}

absl::Status Write(const std::string& path, Contents write_to) {
  if (IsStandardOutput(path)) return write_to(STDOUT_FILENO);
  struct stat existing {};
  if (const int result = stat(path.c_str(), &existing); result < 0) {
    if (errno != ENOENT) return Check(result);
    return Replace(FollowLinks(path), std::nullopt, write_to);
  }
  if (!S_ISREG(existing.st_mode)) return WriteDirectly(path, write_to);
  SM_RETURN_IF_ERROR(Check(access(path.c_str(), W_OK)));
  return Replace(FollowLinks(path), existing.st_mode & ACCESSPERMS, write_to);
}

}  // namespace

absl::Status WriteFile(const std::string& path,
                       absl::Span<const uint8_t> bytes) {
  return InContext(path,
                   Write(path, [&](int fd) { return WriteAll(fd, bytes); }));
}

absl::Status WriteFile(const std::string& path, FILE* contents) {
  const auto copy = [&](int fd) {
    std::vector<uint8_t> block(size_t{1} << 20);
    for (off_t at = 0;;) {
      const ssize_t count =
          pread(fileno(contents), block.data(), block.size(), at);
      if (count <= 0) return Check(count);
      SM_RETURN_IF_ERROR(
          WriteAll(fd, {block.data(), static_cast<size_t>(count)}));
      at += count;
    }
  };
  return InContext(path, Write(path, copy));
}

absl::Status CheckWritable(const std::string& path) {
  if (access(path.c_str(), W_OK) == 0) return absl::OkStatus();
  if (errno != ENOENT) return InContext(path, Check(-1));
  const fs::path folder = FollowLinks(path).parent_path() / ".";
  return InContext(path, Check(access(folder.c_str(), W_OK)));
}

bool IsStandardOutput(const std::string& path) {
  struct stat file {};
  struct stat output {};
  return stat(path.c_str(), &file) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
         file.st_dev == output.st_dev && file.st_ino == output.st_ino;
}

absl::Status CheckNotAnInput(const std::string& output,
                             absl::Span<const std::string> inputs) {
  for (const std::string& input : inputs) {
    std::error_code counts_as_different;
    if (fs::equivalent(output, input, counts_as_different)) {
      return Invalid(output, ": writing it would overwrite the input ", input);
    }
  }
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal
