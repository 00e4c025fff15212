// Runs a model over a recording of any rate and any number of channels.

#ifndef TOOLS_AUDIO_RECORDING_H_
#define TOOLS_AUDIO_RECORDING_H_

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sparse_matmul/model.h"
#include "tools/audio/resampler.h"

namespace sparse_matmul::internal {

// The rate at which a model takes samples. One that takes a sample a step and
// states no rate takes the `recorded` one. An error says how to give it one.
absl::StatusOr<double> RateFor(absl::Span<const PortInfo> inputs, double stated,
                               double recorded);

// A key of the metadata of a model that analyses audio and makes none.
inline constexpr const char* kLacksSynthesis = "analysis_only";

// Whether the model's first output is a hop of samples.
bool GivesAudio(const Model& model);

// Each channel is a stream. Silence completes the last hop.
class Recording {
 public:
  enum class Result {
    // As long as the input and at its rate, and without the latency. The model
    // `GivesAudio`.
    kAudio,
    kSteps,  // The outputs of each step.
  };

  static absl::StatusOr<Recording> Create(const Model& model,
                                          const StreamOptions& options,
                                          double sample_rate, int channels,
                                          Result result);

  // `samples` are interleaved. `Finish` follows the last.
  absl::Status Push(absl::Span<const float> samples);
  absl::Status Finish();

  // Removes the audio that is ready, and interleaves it.
  std::vector<float> TakeAudio();
  // After `Finish`, all the steps of each channel in turn.
  std::vector<float> TakeSteps();

  int64_t frames() const { return frames_in_; }

 private:
  struct Channel {
    Stream stream;
    Resampler to_model;
    Resampler from_model;
    size_t to_skip;                 // Of the model's samples.
    std::vector<float> input = {};  // Less than a hop, between calls.
    std::vector<float> output = {};
    int64_t steps = 0;
  };

  Recording(Model model, Result result)
      : model_(std::move(model)), result_(result) {}
  absl::Status RunWholeHops(Channel& channel) const;

  Model model_;
  Result result_;
  std::vector<Channel> channels_;
  int64_t frames_in_ = 0;
  int64_t frames_out_ = 0;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_AUDIO_RECORDING_H_
