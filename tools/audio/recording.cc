#include "tools/audio/recording.h"

#include <algorithm>
#include <cmath>

#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

size_t LatencyInSamples(const Model& model) {
  return static_cast<size_t>(std::min<double>(
      std::round(model.latency() * model.input_size()), kMaxModelValues));
}

}  // namespace

absl::StatusOr<double> RateFor(absl::Span<const PortInfo> inputs, double stated,
                               double recorded) {
  if (inputs.size() != 1)
    return Invalid("the model has ", inputs.size(),
                   " inputs, but audio can feed only one");
  if (stated != 0) return stated;
  if (inputs[0].size == 1) return recorded;
  return Invalid(
      "the model does not take audio. Convert it with --sample-rate, and its "
      "--features");
}

bool GivesAudio(const Model& model) {
  return model.outputs()[0].size == model.input_size() &&
         model.FindMetadata(kLacksSynthesis) == nullptr;
}

absl::StatusOr<Recording> Recording::Create(const Model& model,
                                            const StreamOptions& options,
                                            double sample_rate, int channels,
                                            Result result) {
  SM_ASSIGN_OR_RETURN(
      const double rate,
      RateFor(model.inputs(), model.sample_rate(), sample_rate));
  if (model.FindMetadata("source_format") != nullptr && model.input_size() > 1)
    return Invalid(
        "the model takes knobs beside each sample, which audio does not give");
  if (channels < 1 || channels > kMaxStreams)
    return Invalid("it has ", channels, " channels: the limit is ",
                   kMaxStreams);
  Recording recording(model, result);
  for (int i = 0; i < channels; ++i) {
    SM_ASSIGN_OR_RETURN(Stream stream, model.NewStream(options));
    SM_ASSIGN_OR_RETURN(Resampler to_model,
                        Resampler::Create(sample_rate, rate));
    SM_ASSIGN_OR_RETURN(Resampler from_model,
                        Resampler::Create(rate, sample_rate));
    recording.channels_.push_back({std::move(stream), std::move(to_model),
                                   std::move(from_model),
                                   LatencyInSamples(model)});
  }
  return recording;
}

absl::Status Recording::Push(absl::Span<const float> samples) {
  const size_t count = channels_.size();
  std::vector<float> own(samples.size() / count);
  frames_in_ += static_cast<int64_t>(own.size());
  for (size_t c = 0; c < count; ++c) {
    for (size_t i = 0; i < own.size(); ++i) own[i] = samples[i * count + c];
    SM_RETURN_IF_ERROR(channels_[c].to_model.Push(own, channels_[c].input));
    SM_RETURN_IF_ERROR(RunWholeHops(channels_[c]));
  }
  return absl::OkStatus();
}

absl::Status Recording::Finish() {
  const size_t hop = model_.input_size();
  for (Channel& channel : channels_) {
    SM_RETURN_IF_ERROR(channel.to_model.Finish(channel.input));
    const size_t size =
        channel.input.size() +
        (result_ == Result::kAudio ? LatencyInSamples(model_) : 0);
    channel.input.resize((size + hop - 1) / hop * hop);
    SM_RETURN_IF_ERROR(RunWholeHops(channel));
    if (result_ == Result::kSteps) continue;
    SM_RETURN_IF_ERROR(channel.from_model.Finish(channel.output));
    channel.output.resize(frames_in_ - frames_out_);
  }
  return absl::OkStatus();
}

std::vector<float> Recording::TakeAudio() {
  int64_t ready = frames_in_ - frames_out_;
  for (const Channel& channel : channels_)
    ready = std::min(ready, static_cast<int64_t>(channel.output.size()));
  const size_t count = channels_.size();
  std::vector<float> samples(ready * count);
  for (size_t c = 0; c < count; ++c) {
    std::vector<float>& own = channels_[c].output;
    for (int64_t i = 0; i < ready; ++i) samples[i * count + c] = own[i];
    own.erase(own.begin(), own.begin() + ready);
  }
  frames_out_ += ready;
  return samples;
}

std::vector<float> Recording::TakeSteps() {
  std::vector<float> all = std::move(channels_[0].output);
  for (size_t c = 1; c < channels_.size(); ++c) {
    const std::vector<float> own = std::move(channels_[c].output);
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

absl::Status Recording::RunWholeHops(Channel& channel) const {
  const size_t hop = model_.input_size();
  const size_t width = model_.output_size();
  const size_t steps = channel.input.size() / hop;
  if ((channel.output.size() + steps * width) * channels_.size() >
      kMaxArrayBytes / sizeof(float))
    return Invalid("its outputs are too many: the limit is ", kMaxArrayBytes,
                   " bytes");
  std::vector<float> results(steps * width);
  const StepResult result = channel.stream.Run(
      {channel.input.data(), steps * hop}, absl::MakeSpan(results));
  if (result == StepResult::kDeviceError) return channel.stream.device_status();
  if (result != StepResult::kOk) {
    return Invalid("from step ", channel.steps, " to ",
                   channel.steps + steps - 1,
                   ": the output overflows float32 or is NaN; --check-finite "
                   "names the layer");
  }
  channel.input.erase(
      channel.input.begin(),
      channel.input.begin() + static_cast<ptrdiff_t>(steps * hop));
  channel.steps += static_cast<int64_t>(steps);
  if (result_ == Result::kSteps) {
    channel.output.insert(channel.output.end(), results.begin(), results.end());
    return absl::OkStatus();
  }
  for (size_t i = 1; i < steps && width > hop; ++i)
    std::copy_n(&results[i * width], hop, &results[i * hop]);
  const size_t skipped = std::min(channel.to_skip, steps * hop);
  channel.to_skip -= skipped;
  return channel.from_model.Push(
      {results.data() + skipped, steps * hop - skipped}, channel.output);
}

}  // namespace sparse_matmul::internal
