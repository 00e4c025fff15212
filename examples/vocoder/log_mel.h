// The features that the vocoder was trained on: log-mel spectra of 80 ms, one
// every 40 ms.

#ifndef EXAMPLES_VOCODER_LOG_MEL_H_
#define EXAMPLES_VOCODER_LOG_MEL_H_

#include <array>
#include <memory>
#include <vector>

struct kiss_fftr_state;

namespace vocoder {

inline constexpr int kSampleRate = 16000;
inline constexpr int kFrameSamples = 640;
inline constexpr int kFeatures = 160;

// The least that a feature can be: log(500) / 10.
inline constexpr float kSilence = 0.62146081F;

using Frame = std::array<float, kFrameSamples>;  // In the range of int16.
using Features = std::array<float, kFeatures>;

class LogMel {
 public:
  LogMel();

  // The features of the last frame and this one together.
  Features Next(const Frame& frame);

 private:
  static constexpr int kFftSize = 2048;
  static constexpr int kBins = kFftSize / 2 + 1;

  struct FreeFft {
    void operator()(kiss_fftr_state* fft) const;
  };

  // What one bin of the spectrum adds to one of the triangular filters.
  struct Tap {
    int bin;
    int filter;
    float weight;
  };

  std::unique_ptr<kiss_fftr_state, FreeFft> fft_;
  std::array<float, 2 * kFrameSamples> window_{};
  std::vector<Tap> taps_;
  Frame last_{};
};

}  // namespace vocoder

#endif  // EXAMPLES_VOCODER_LOG_MEL_H_
