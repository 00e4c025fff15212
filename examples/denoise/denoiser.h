// The DTLN speech denoiser: one model masks each frame's spectrum, and another
// refines the masked frame in the time domain.

#ifndef EXAMPLES_DENOISE_DENOISER_H_
#define EXAMPLES_DENOISE_DENOISER_H_

#include <array>
#include <cstdlib>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "kissfft/kiss_fftr.h"
#include "sparse_matmul/model.h"

namespace denoise {

class Denoiser {
 public:
  // What the models were trained for.
  static constexpr int kSampleRate = 16000;
  static constexpr int kFrame = 512;
  static constexpr int kHop = 128;
  // The samples by which the output trails the input.
  static constexpr int kDelay = kFrame - kHop;

  using Hop = std::array<float, kHop>;

  // Takes the paths of the two converted models. An error names the file.
  static absl::StatusOr<Denoiser> Load(const std::string& mask_path,
                                       const std::string& refine_path);

  // Replaces the next samples with denoised ones. Returns false if a model met
  // NaN or infinity. It neither allocates nor locks, so it suits an audio
  // callback.
  [[nodiscard]] bool Process(Hop& samples);

 private:
  static constexpr int kBins = kFrame / 2 + 1;

  using Frame = std::array<float, kFrame>;
  struct FreeFft {
    void operator()(kiss_fftr_state* fft) const { kiss_fftr_free(fft); }
  };
  using Fft = std::unique_ptr<kiss_fftr_state, FreeFft>;

  Denoiser(sparse_matmul::Stream mask, sparse_matmul::Stream refine);

  // Writes `recent_`, with the first model's mask applied to its spectrum.
  bool Mask(Frame& masked);

  sparse_matmul::Stream mask_;
  sparse_matmul::Stream refine_;
  Fft forward_;
  Fft inverse_;
  Frame recent_{};   // The latest input.
  Frame overlap_{};  // The sum of the output frames so far.
};

}  // namespace denoise

#endif  // EXAMPLES_DENOISE_DENOISER_H_
