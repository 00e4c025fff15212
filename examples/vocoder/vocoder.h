// Resynthesises speech from its spectrum, a frame at a time.

#ifndef EXAMPLES_VOCODER_VOCODER_H_
#define EXAMPLES_VOCODER_VOCODER_H_

#include <cstdint>
#include <random>
#include <vector>

#include "absl/status/statusor.h"
#include "band_merger.h"
#include "log_mel.h"
#include "sparse_matmul/model.h"
#include "sparse_matmul/model_builder.h"
#include "weights.h"

namespace vocoder {

struct Options {
  sparse_matmul::WeightType type = sparse_matmul::WeightType::kFixed16;
  sparse_matmul::StreamOptions sampler;
  uint32_t seed = 0;
};

class Vocoder {
 public:
  // An error names the layer that does not fit.
  static absl::StatusOr<Vocoder> Create(const Weights& weights,
                                        const Options& options);

  // Replaces the next frame with synthetic speech, which lags it by two frames.
  // Returns false if a model met NaN or infinity. It neither allocates nor
  // locks.
  [[nodiscard]] bool Process(Frame& frame);

  int threads() const { return sampler_.threads(); }

 private:
  Vocoder(sparse_matmul::Stream conditioning, sparse_matmul::Stream sampler,
          int vector_size, uint32_t seed);

  LogMel log_mel_;
  sparse_matmul::Stream conditioning_;
  sparse_matmul::Stream sampler_;
  BandMerger merger_;
  std::mt19937 random_;
  std::vector<float> vectors_;  // A frame's conditioning.
  std::vector<float> sampler_input_;
};

}  // namespace vocoder

#endif  // EXAMPLES_VOCODER_VOCODER_H_
