#include "tools/import/keras/in_child.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "absl/status/status.h"

namespace sparse_matmul::internal {
namespace {

void Limit(int resource, uint64_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min<rlim_t>(limit.rlim_cur, most);
  setrlimit(resource, &limit);
}

// Writes the size of the result, and then its bytes.
[[noreturn]] void Serve(absl::FunctionRef<std::vector<uint8_t>()> work,
                        uint64_t most_bytes, int most_seconds,
                        int pipe) noexcept {
  uint64_t pages = 0;
  if (std::ifstream("/proc/self/statm") >> pages)
    Limit(RLIMIT_AS, pages * getpagesize() + most_bytes);
  Limit(RLIMIT_CPU, most_seconds);
  Limit(RLIMIT_CORE, 0);
  FILE* const out = fdopen(pipe, "wb");
  dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
  const std::vector<uint8_t> result = work();
  const uint64_t size = result.size();
  (void)std::fwrite(&size, sizeof(size), 1, out);
  (void)std::fwrite(result.data(), 1, result.size(), out);
  (void)std::fflush(out);
  _exit(EXIT_SUCCESS);
}

bool ReadAll(int pipe, void* data, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count =
        read(pipe, static_cast<char*>(data) + done, size - done);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    done += std::max<ssize_t>(count, 0);
  }
  return true;
}

}  // namespace

absl::StatusOr<std::vector<uint8_t>> RunInChild(
    absl::FunctionRef<std::vector<uint8_t>()> work, uint64_t most_bytes,
    int most_seconds) {
  int ends[2] = {};
  if (pipe2(ends, O_CLOEXEC) != 0)
    return absl::ErrnoToStatus(errno, "cannot make a pipe");
  const pid_t child = fork();
  if (child == 0) Serve(work, most_bytes, most_seconds, ends[1]);
  absl::Status status =
      child < 0 ? absl::ErrnoToStatus(errno, "cannot start a process")
                : absl::OkStatus();
  close(ends[1]);
  uint64_t size = 0;
  std::vector<uint8_t> result;
  bool whole = ReadAll(ends[0], &size, sizeof(size)) && size <= most_bytes;
  if (whole) {
    result.resize(size);
    whole = ReadAll(ends[0], result.data(), size);
  }
  close(ends[0]);
  if (child > 0) {
    if (!whole) kill(child, SIGKILL);
    while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
  if (!whole) status.Update(absl::DataLossError("it is damaged, or too large"));
  if (!status.ok()) return status;
  return result;
}

}  // namespace sparse_matmul::internal
