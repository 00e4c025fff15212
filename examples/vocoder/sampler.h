// The recurrent half of the vocoder, which runs 4,000 times for each second of
// speech and draws one sample for each frequency band.

#ifndef EXAMPLES_VOCODER_SAMPLER_H_
#define EXAMPLES_VOCODER_SAMPLER_H_

#include "absl/status/statusor.h"
#include "sparse_matmul/model.h"
#include "sparse_matmul/model_builder.h"
#include "weights.h"

namespace vocoder {

inline constexpr int kBands = 4;

// A step's input ends with this many uniform numbers in [0, 1). The first half
// choose a component of each band's mixture, and the rest a sample from it.
inline constexpr int kUniforms = 2 * kBands;

// A step maps one conditioning vector, and then the uniforms, to `kBands` whole
// numbers in the range of int16. Its state is the GRU's and the last samples.
absl::StatusOr<sparse_matmul::Model> BuildSampler(
    const Weights& weights, sparse_matmul::WeightType type);

// A mixture of logistic distributions for each band, one band after another.
struct Heads {
  sparse_matmul::Value logits;
  // All the means, and then all the scales before softplus.
  sparse_matmul::Value means_and_scales;
};

// The part of a step that comes before the draw: the GRU, with its state, and
// the layers that read it. `previous` is the samples of the step before.
Heads AddHeads(const Weights& weights, sparse_matmul::Value conditioning,
               sparse_matmul::Value previous,
               sparse_matmul::ModelBuilder& builder);

}  // namespace vocoder

#endif  // EXAMPLES_VOCODER_SAMPLER_H_
