#include "tools/cli/run_audio.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/audio/audio_file.h"
#include "tools/audio/recording.h"

namespace sparse_matmul::internal {
namespace {

// Shorter recordings are done too soon for progress to be worth showing.
constexpr double kLeastSecondsForProgress = 30;

class ProgressMeter {
 public:
  ProgressMeter(const AudioFormat& format, const ProgressSink& sink)
      : frames_(static_cast<double>(format.frames)),
        sink_(frames_ >= kLeastSecondsForProgress * format.sample_rate
                  ? sink
                  : nullptr) {}

  absl::Status Reach(int64_t frames, bool done) {
    if (sink_ == nullptr) return absl::OkStatus();
    const int percent =
        done ? 100
             : static_cast<int>(
                   std::min(100 * static_cast<double>(frames) / frames_, 99.0));
    if (std::exchange(shown_, percent) == percent) return absl::OkStatus();
    return sink_("Running", percent);
  }

 private:
  double frames_;
  ProgressSink sink_;
  int shown_ = -1;
};

// `writer` is null if the recording keeps its steps.
absl::Status Play(AudioReader& reader, Recording& recording,
                  AudioWriter* writer, const std::string& path,
                  const ProgressSink& progress) {
  ProgressMeter meter(reader.format(), progress);
  SM_RETURN_IF_ERROR(meter.Reach(0, /*done=*/false));
  for (bool done = false; !done;) {
    SM_ASSIGN_OR_RETURN(const absl::Span<const float> block, reader.Read());
    done = block.empty();
    SM_RETURN_IF_ERROR(
        InContext(path, done ? recording.Finish() : recording.Push(block)));
    if (writer != nullptr)
      SM_RETURN_IF_ERROR(writer->Write(recording.TakeAudio()));
    SM_RETURN_IF_ERROR(meter.Reach(recording.frames(), done));
  }
  return writer != nullptr ? writer->Finish() : absl::OkStatus();
}

absl::Status WriteSteps(const Model& model, const std::string& path,
                        int channels, std::vector<float> values) {
  const auto steps = static_cast<int64_t>(values.size() / model.output_size());
  Sequence sequence{{{steps, model.output_size()}, std::move(values)},
                    {},
                    /*has_clip_axis=*/channels > 1};
  for (int c = 0; c < channels; ++c)
    sequence.clip_starts.push_back(steps / channels * c);
  return WriteSequence(path, model.outputs(), sequence);
}

void ReportRate(const Model& model, int rate, std::ostream& out) {
  if (model.sample_rate() == 0) {
    out << "The model states no sample rate, so it ran at the file's " << rate
        << " Hz. convert --sample-rate sets one.\n";
  } else if (model.sample_rate() != rate) {
    out << "Resampled from " << rate << " Hz to the model's "
        << model.sample_rate() << " Hz.\n";
  }
}

}  // namespace

absl::Status CheckGivesAudio(const Model& model) {
  // An amplifier may take knobs too.
  if (GivesAudio(model) || model.FindMetadata("source_format") != nullptr)
    return absl::OkStatus();
  return Invalid(
      "it does not give audio. Write a .npy, or convert it with --synthesis");
}

absl::Status RunAudio(const Model& model, const RunOptions& options,
                      std::ostream& out, const ProgressSink& progress) {
  const auto start = std::chrono::steady_clock::now();
  const std::string& path = options.inputs[0];
  const bool writes_audio = HasAudioName(options.output);
  SM_ASSIGN_OR_RETURN(AudioReader reader, AudioReader::Open(path));
  const AudioFormat& format = reader.format();
  SM_ASSIGN_OR_RETURN(
      Recording recording,
      InContext(absl::StrCat(options.model, " on ", path),
                Recording::Create(model, options.stream, format.sample_rate,
                                  format.channels,
                                  writes_audio ? Recording::Result::kAudio
                                               : Recording::Result::kSteps)));
  if (writes_audio) {
    SM_RETURN_IF_ERROR(InContext(options.model, CheckGivesAudio(model)));
    SM_ASSIGN_OR_RETURN(AudioWriter writer,
                        AudioWriter::Open(options.output, format));
    SM_RETURN_IF_ERROR(Play(reader, recording, &writer, path, progress));
    if (writer.became_floats())
      out << "The result is louder than full scale, so it is saved as "
             "floats.\n";
    if (writer.clipped() > 0)
      out << "Warning: " << writer.clipped()
          << " samples were too loud for this format. A .wav keeps them.\n";
  } else {
    SM_RETURN_IF_ERROR(Play(reader, recording, nullptr, path, progress));
    SM_RETURN_IF_ERROR(WriteSteps(model, options.output, format.channels,
                                  recording.TakeSteps()));
  }
  ReportRate(model, format.sample_rate, out);
  const double seconds =
      static_cast<double>(recording.frames()) / format.sample_rate;
  const std::chrono::duration<double> taken =
      std::chrono::steady_clock::now() - start;
  out << absl::StrFormat("%.2f s of audio took %.2f s", seconds, taken.count());
  if (seconds > 0)
    out << absl::StrFormat(": a real-time factor of %.3g",
                           taken.count() / seconds);
  out << ".\n";
  return absl::OkStatus();
}

absl::Status WriteAsAudio(const Model& model, const std::string& path,
                          const Sequence& steps, int64_t given) {
  if (steps.clip_starts.size() > 1)
    return Invalid(path, ": audio cannot hold several clips");
  const int64_t width = model.outputs()[0].size;
  const int64_t count = given * width;
  const int64_t first =
      std::llround(model.latency() * static_cast<double>(width));
  std::vector<float> samples;
  for (int64_t i = first; i < first + count; ++i)
    samples.push_back(
        steps.steps.values[i / width * model.output_size() + i % width]);
  SM_ASSIGN_OR_RETURN(
      AudioWriter writer,
      AudioWriter::Open(
          path,
          {static_cast<int>(std::lround(model.sample_rate())), 1, count}));
  SM_RETURN_IF_ERROR(writer.Write(samples));
  return writer.Finish();
}

}  // namespace sparse_matmul::internal
