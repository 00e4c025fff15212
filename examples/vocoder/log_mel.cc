#include "log_mel.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <new>

#include "kissfft/kiss_fftr.h"

namespace vocoder {
namespace {

// Where the last filter ends. The first starts at zero.
constexpr double kTopHertz = 7920;

double Mel(double hertz) { return 1127 * std::log1p(hertz / 700); }

}  // namespace

void LogMel::FreeFft::operator()(kiss_fftr_state* fft) const {
  kiss_fftr_free(fft);
}

LogMel::LogMel()
    : fft_(kiss_fftr_alloc(kFftSize, /*inverse_fft=*/0, nullptr, nullptr)) {
  if (fft_ == nullptr) throw std::bad_alloc();
  for (int i = 0; i < 2 * kFrameSamples; ++i)
    window_[i] = 0.5 - 0.5 * std::cos(M_PI * i / kFrameSamples);

  // Each filter reaches from the centre of the one below to that of the next.
  const double spacing = Mel(kTopHertz) / (kFeatures + 1);
  for (int bin = 0; bin < kBins; ++bin) {
    const double place = Mel(bin * (1.0 * kSampleRate / kFftSize)) / spacing;
    for (int filter = 0; filter < kFeatures; ++filter) {
      const auto weight = static_cast<float>(1 - std::abs(place - filter - 1));
      if (weight > 0) taps_.push_back({bin, filter, weight});
    }
  }
}

Features LogMel::Next(const Frame& frame) {
  std::array<float, kFftSize> windowed{};
  for (int i = 0; i < kFrameSamples; ++i) {
    windowed[i] = window_[i] * last_[i];
    windowed[kFrameSamples + i] = window_[kFrameSamples + i] * frame[i];
  }
  last_ = frame;

  std::array<kiss_fft_cpx, kBins> spectrum;
  kiss_fftr(fft_.get(), windowed.data(), spectrum.data());
  Features features{};
  for (const Tap& tap : taps_) {
    const kiss_fft_cpx z = spectrum[tap.bin];
    features[tap.filter] += tap.weight * std::sqrt(z.r * z.r + z.i * z.i);
  }
  for (float& feature : features)
    feature = std::max(std::log(feature) / 10, kSilence);
  return features;
}

}  // namespace vocoder
