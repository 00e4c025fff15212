#include "wav.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "sndfile.hh"

namespace examples {
namespace {

template <typename... Pieces>
absl::Status Error(const std::string& path, const Pieces&... cause) {
  return absl::InvalidArgumentError(absl::StrCat(path, ": ", cause...));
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

absl::Status WriteWav(const std::string& path, int sample_rate,
                      absl::Span<const float> samples) {
  SndfileHandle file(path, SFM_WRITE, SF_FORMAT_WAV | SF_FORMAT_PCM_16,
                     /*channels=*/1, sample_rate);
  if (file.error() != 0) return Error(path, file.strError());
  file.command(SFC_SET_CLIPPING, nullptr, SF_TRUE);
  const auto count = static_cast<sf_count_t>(samples.size());
  if (file.write(samples.data(), count) != count) {
    return Error(path, file.strError());
  }
  return absl::OkStatus();
}

}  // namespace examples
