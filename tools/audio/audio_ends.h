// The front end and back end that `convert` puts around a model. They are added
// last, so the model gets the types that it would have alone.

#ifndef TOOLS_AUDIO_AUDIO_ENDS_H_
#define TOOLS_AUDIO_AUDIO_ENDS_H_

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/model/audio/audio_layers.h"
#include "layers/model/graph/graph.h"
#include "sparse_matmul/audio.h"
#include "tools/import/import.h"

namespace sparse_matmul::internal {

enum class Synthesis { kComplex, kMask, kSamples };

inline constexpr std::pair<const char*, Window> kWindows[] = {
    {"rectangular", Window::kRectangular}, {"hann", Window::kHann},
    {"sqrt-hann", Window::kSqrtHann},      {"hamming", Window::kHamming},
    {"vorbis", Window::kVorbis},           {"povey", Window::kPovey}};
inline constexpr std::pair<const char*, Features> kFeatures[] = {
    {"samples", Features::kSamples},
    {"complex", Features::kComplex},
    {"magnitude", Features::kMagnitude},
    {"log-power", Features::kLogPower},
    {"log-mel", Features::kLogMel},
    {"log-mel-kaldi", Features::kLogMelKaldi}};
inline constexpr std::pair<const char*, Synthesis> kSyntheses[] = {
    {"complex", Synthesis::kComplex},
    {"mask", Synthesis::kMask},
    {"samples", Synthesis::kSamples}};

// As the user gives them.
struct AudioOptions {
  bool any() const {
    return sample_rate || frame || hop || fft_size || window || features ||
           synthesis || mel_range || delay;
  }

  std::optional<double> sample_rate;
  std::optional<int> frame;
  std::optional<int> hop;
  std::optional<int> fft_size;
  std::optional<Window> window;
  std::optional<Features> features;
  std::optional<Synthesis> synthesis;
  std::optional<std::pair<double, double>> mel_range;
  std::optional<int> delay;  // In samples, beyond what the graph shows.
};

class AudioEnds {
 public:
  // Fails if the options do not fit the model.
  static absl::StatusOr<AudioEnds> Create(const AudioOptions& options,
                                          const ImportedGraph& model);

  // From a hop to the model's input.
  absl::StatusOr<Graph> Front() const;

  // `model` is the one that it was made for, in any types.
  absl::StatusOr<Graph> Around(const Graph& model) const;

  // What the user should check, a line each.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  AudioEnds() = default;

  absl::Status ChooseFraming(const AudioOptions& options, const Graph& model);
  absl::Status ChooseOutput(const Graph& model);
  bool IsSamples(int size) const;
  bool IsInParts(const std::string& port,
                 const std::map<std::string, importer::Shape>& shapes);
  absl::StatusOr<AudioLayers::Analysis> AddFront(GraphBuilder& graph) const;
  absl::StatusOr<int> AddBack(GraphBuilder& graph, int result,
                              std::optional<int> spectrum, double late) const;

  Framing framing_;
  Features features_ = Features::kSamples;
  std::optional<Synthesis> synthesis_;
  int delay_ = 0;
  size_t output_ = 0;  // That is synthesised.
  // All the real parts come before the imaginary ones.
  bool takes_parts_ = false;
  bool gives_parts_ = false;
  std::vector<std::string> notes_;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_AUDIO_AUDIO_ENDS_H_
