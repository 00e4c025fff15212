#include "resynthesise.h"

#include <unistd.h>

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <iostream>
#include <system_error>
#include <vector>

#include "../common/wav.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/types/span.h"
#include "sparse_matmul/isa.h"

namespace vocoder {
namespace {

constexpr float kFullScale = 32768;

template <typename... Pieces>
absl::Status Error(const std::string& path, const Pieces&... cause) {
  return absl::InvalidArgumentError(absl::StrCat(path, ": ", cause...));
}

// One line that counts up on a terminal, and a line a quarter in a log.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (on_terminal_ && shown_ > 0) std::cerr << '\n';
  }

  void Show(size_t done, size_t total) {
    const size_t percent = 100 * done / total;
    const size_t interval = on_terminal_ ? 1 : 25;
    if (percent / interval == shown_ / interval) return;
    shown_ = percent;
    std::cerr << (on_terminal_ ? absl::StrCat("\rSynthesised ", percent, "%")
                               : absl::StrCat("Synthesised ", percent, "%\n"));
  }

 private:
  const bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  size_t shown_ = 0;
};

// Faults that would otherwise show late, or be taken for those of the weights.
absl::Status CheckBeforeWork(const Files& files) {
  const absl::StatusOr<std::string> isa = sparse_matmul::ActiveIsa();
  if (!isa.ok()) return isa.status();
  std::error_code missing;
  if (std::filesystem::equivalent(files.input, files.output, missing))
    return Error(files.output, "the output would overwrite the input");
  return examples::CheckWritable(files.output);
}

absl::StatusOr<std::vector<float>> ReadWholeFrames(const std::string& path) {
  absl::StatusOr<std::vector<float>> samples =
      examples::ReadWav(path, kSampleRate);
  if (!samples.ok()) return samples;
  if (samples->size() < kFrameSamples) {
    return Error(path, "it has ", samples->size(),
                 " samples, but one frame takes ", kFrameSamples);
  }
  samples->resize(samples->size() / kFrameSamples * kFrameSamples);
  return samples;
}

absl::StatusOr<Vocoder> Load(const std::string& folder,
                             const Options& options) {
  const absl::StatusOr<Weights> weights = ReadWeights(folder);
  if (!weights.ok()) return weights.status();
  absl::StatusOr<Vocoder> vocoder = Vocoder::Create(*weights, options);
  if (!vocoder.ok()) return Error(folder, vocoder.status().message());
  return vocoder;
}

absl::Status ProcessAll(Vocoder& vocoder, const std::string& path,
                        absl::Span<float> samples) {
  Progress progress;
  for (size_t at = 0; at < samples.size(); at += kFrameSamples) {
    Frame frame;
    for (int i = 0; i < kFrameSamples; ++i)
      frame[i] = samples[at + i] * kFullScale;
    if (!vocoder.Process(frame))
      return Error(path, "NaN or infinity near sample ", at);
    for (int i = 0; i < kFrameSamples; ++i)
      samples[at + i] = frame[i] / kFullScale;
    progress.Show(at + kFrameSamples, samples.size());
  }
  return absl::OkStatus();
}

void Report(double speech_seconds, double seconds, int threads) {
  std::cout << absl::StreamFormat(
      "Real-time factor: %.4f (%.2f s of speech in %.3f s on %d thread%s, "
      "%.1f times real time)\n",
      seconds / speech_seconds, speech_seconds, seconds, threads,
      threads == 1 ? "" : "s", speech_seconds / seconds);
}

}  // namespace

absl::Status Resynthesise(const Files& files, const Options& options) {
  if (absl::Status early = CheckBeforeWork(files); !early.ok()) return early;
  absl::StatusOr<std::vector<float>> samples = ReadWholeFrames(files.input);
  if (!samples.ok()) return samples.status();
  absl::StatusOr<Vocoder> vocoder = Load(files.weights, options);
  if (!vocoder.ok()) return vocoder.status();

  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  absl::Status status =
      ProcessAll(*vocoder, files.input, absl::MakeSpan(*samples));
  const std::chrono::duration<double> taken = Clock::now() - start;

  if (status.ok())
    status = examples::WriteWav(files.output, kSampleRate, *samples);
  if (status.ok()) {
    Report(static_cast<double>(samples->size()) / kSampleRate, taken.count(),
           vocoder->threads());
  }
  return status;
}

}  // namespace vocoder
