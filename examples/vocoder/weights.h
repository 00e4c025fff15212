// The layers of Lyra 0.0.2's WaveGRU vocoder, under the names of their files.

#ifndef EXAMPLES_VOCODER_WEIGHTS_H_
#define EXAMPLES_VOCODER_WEIGHTS_H_

#include <array>
#include <string>

#include "absl/status/statusor.h"
#include "sparse_matmul/model_builder.h"

namespace vocoder {

struct Weights {
  using Layer = sparse_matmul::LinearWeights;

  // The conditioning network.
  Layer conv1d;
  std::array<Layer, 3> conditioning_stack;
  std::array<Layer, 3> transpose;
  Layer conv_cond;
  Layer conv_to_gates;

  // The sampler.
  Layer ar_to_gates;
  Layer gru_layer;
  Layer proj;
  Layer mix;
  Layer means;
  Layer scales;
};

// Reads the float files lyra_16khz_* in `folder`. An error names the file.
absl::StatusOr<Weights> ReadWeights(const std::string& folder);

}  // namespace vocoder

#endif  // EXAMPLES_VOCODER_WEIGHTS_H_
