// The layers between samples and features. They hold no matrix, so nothing
// prunes or rounds them.

#ifndef LAYERS_MODEL_AUDIO_AUDIO_LAYERS_H_
#define LAYERS_MODEL_AUDIO_AUDIO_LAYERS_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "layers/model/graph/graph_builder.h"
#include "sparse_matmul/audio.h"

namespace sparse_matmul::internal {

// The same with its defaults filled in, if it suits those features.
absl::StatusOr<Framing> ResolveFraming(Framing framing, Features features);

// Functions take and return the numbers of values, and each `framing` is
// resolved. A spectrum is as Features::kComplex.
class AudioLayers {
 public:
  // What it adds is called `name`, or starts so.
  AudioLayers(GraphBuilder& graph, std::string name)
      : graph_(graph), name_(std::move(name)) {}

  struct Analysis {
    int features;
    std::optional<int> spectrum;  // Unless the features are samples.
  };
  absl::StatusOr<Analysis> Analyse(const Framing& framing, Features features,
                                   int samples);

  // `mask` has a real or a complex factor for each bin. If it comes some steps
  // `late`, the spectrum waits for it.
  absl::StatusOr<int> Mask(int spectrum, int mask, double late);

  // As NumPy's irfft.
  absl::StatusOr<int> Invert(int spectrum);

  // Adds up frames that start a hop apart, and gives the hop that is complete.
  absl::StatusOr<int> Overlap(int frame, int hop);

  // Undoes the analysis, but comes a frame less a hop later.
  absl::StatusOr<int> Synthesise(const Framing& framing, int spectrum);

  // Between a spectrum and all its real parts followed by the imaginary ones.
  int Separate(int spectrum);
  int Interleave(int parts);

 private:
  // `count` elements of `values`, end to end. Places outside them give zero.
  int Pick(std::vector<int> values, int count,
           absl::FunctionRef<int(int)> place);
  int Apply(BinaryFunction function, int a, int b);
  int Apply(BinaryFunction function, int a, const std::vector<double>& numbers);
  // The latest `size` elements of `value` over the steps, oldest first.
  int Remember(int value, int size);
  int Emphasise(int frame);
  int Power(int spectrum);
  int Bands(const Framing& framing, bool as_kaldi, int power);
  int Logarithm(int value, double floor, double factor);

  GraphBuilder& graph_;
  std::string name_;
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_AUDIO_AUDIO_LAYERS_H_
