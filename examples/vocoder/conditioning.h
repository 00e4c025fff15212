// The convolutional half of the vocoder, which turns spectra into the inputs of
// the sampler's gates.

#ifndef EXAMPLES_VOCODER_CONDITIONING_H_
#define EXAMPLES_VOCODER_CONDITIONING_H_

#include "absl/status/statusor.h"
#include "sparse_matmul/model.h"
#include "sparse_matmul/model_builder.h"
#include "weights.h"

namespace vocoder {

inline constexpr int kVectorsPerFrame = 8;

// A step maps one frame's features to `kVectorsPerFrame` conditioning vectors.
// Its state is what the convolutions remember of earlier frames.
absl::StatusOr<sparse_matmul::Model> BuildConditioning(
    const Weights& weights, sparse_matmul::WeightType type);

}  // namespace vocoder

#endif  // EXAMPLES_VOCODER_CONDITIONING_H_
