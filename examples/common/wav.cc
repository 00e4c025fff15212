#include "wav.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "sndfile.hh"

namespace examples {
namespace {

namespace fs = std::filesystem;

template <typename... Pieces>
absl::Status Error(const std::string& path, const Pieces&... cause) {
  return absl::InvalidArgumentError(absl::StrCat(path, ": ", cause...));
}

struct Destination {
  std::string written;
  fs::path replaced;  // Empty, or the file that `written` is renamed over.
};

// A file is replaced only once the new one is whole. A device cannot be.
Destination DestinationOf(const std::string& path) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(path, error);
  if (!fs::is_regular_file(target, error)) return {path, {}};
  return {target.string() + ".part", target};
}

// Returns the cause of a failure, or nothing.
std::string WriteSamples(const std::string& path, int sample_rate,
                         absl::Span<const float> samples) {
  SndfileHandle file(path, SFM_WRITE, SF_FORMAT_WAV | SF_FORMAT_PCM_16,
                     /*channels=*/1, sample_rate);
  if (file.error() != 0) return file.strError();
  file.command(SFC_SET_CLIPPING, nullptr, SF_TRUE);
  const auto count = static_cast<sf_count_t>(samples.size());
  return file.write(samples.data(), count) == count ? "" : file.strError();
}

}  // namespace

absl::StatusOr<std::vector<float>> ReadWav(const std::string& path,
                                           int sample_rate) {
  SndfileHandle file(path);
  if (file.error() != 0) return Error(path, file.strError());
  if (file.channels() != 1) {
    return Error(path, "it has ", file.channels(),
                 " channels; mix it down to one");
  }
  if (file.samplerate() != sample_rate) {
    return Error(path, "its sample rate is ", file.samplerate(),
                 " Hz; resample it to ", sample_rate, " Hz");
  }

  // The length in a header can be wrong, so read until the samples end.
  std::vector<float> samples;
  std::array<float, 4096> block;
  while (const sf_count_t count = file.read(block.data(), block.size())) {
    samples.insert(samples.end(), block.begin(), block.begin() + count);
  }
  if (file.error() != 0) return Error(path, file.strError());
  return samples;
}

absl::Status CheckWritable(const std::string& path) {
  const auto error = [&path](int code) {
    return Error(path, std::generic_category().message(code));
  };
  std::error_code absent;
  if (fs::is_directory(path, absent)) return error(EISDIR);
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) return error(errno);
  // Only making a file shows whether its folder will take one.
  const std::string written = DestinationOf(path).written;
  const int probe = open(written.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (probe < 0) return errno == EEXIST ? absl::OkStatus() : error(errno);
  close(probe);
  unlink(written.c_str());
  return absl::OkStatus();
}

absl::Status WriteWav(const std::string& path, int sample_rate,
                      absl::Span<const float> samples) {
  const auto [written, replaced] = DestinationOf(path);
  const bool replace = !replaced.empty();
  std::error_code error;
  std::string cause = WriteSamples(written, sample_rate, samples);
  if (replace && cause.empty()) {
    fs::rename(written, replaced, error);
    if (error) cause = error.message();
  }
  if (cause.empty()) return absl::OkStatus();
  if (replace) fs::remove(written, error);
  return Error(path, cause);
}

}  // namespace examples
