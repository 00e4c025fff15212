// The numbers in windows and mel filters.

#ifndef LAYERS_MODEL_AUDIO_FILTERS_H_
#define LAYERS_MODEL_AUDIO_FILTERS_H_

#include <vector>

#include "sparse_matmul/audio.h"

namespace sparse_matmul::internal {

// A symmetric one ends as it begins.
std::vector<double> MakeWindow(Window window, int size, bool symmetric);

// The weights of the bins from `first` on.
struct MelBand {
  int first = 0;
  std::vector<float> weights;
};

// `framing` has a valid range, and its size of transform.
std::vector<MelBand> MakeMelBands(const Framing& framing, bool as_kaldi);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_AUDIO_FILTERS_H_
