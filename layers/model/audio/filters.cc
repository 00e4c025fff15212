#include "layers/model/audio/filters.h"

#include <algorithm>
#include <cmath>

namespace sparse_matmul::internal {
namespace {

constexpr double kPi = 3.14159265358979323846;

// At `phase`, from 0 to 1.
double WindowAt(Window window, double phase) {
  const double sine = std::abs(std::sin(kPi * phase));
  switch (window) {
    case Window::kHann:
      return sine * sine;
    case Window::kSqrtHann:
      return sine;
    case Window::kHamming:
      return 0.08 + 0.92 * sine * sine;
    case Window::kVorbis:
      return std::sin(kPi / 2 * sine * sine);
    case Window::kPovey:
      return std::pow(sine, 1.7);
    case Window::kRectangular:
      break;
  }
  return 1;
}

// Slaney's scale is linear up to 1 kHz, which is 15 mels.
constexpr double kMelsPerNeper =
    27 / 1.8562979903656263;  // 27 from there to 6.4.

double ToSlaney(double hz) {
  return hz < 1000 ? hz * 0.015 : 15 + kMelsPerNeper * std::log(hz / 1000);
}
double FromSlaney(double mel) {
  return mel < 15 ? mel / 0.015 : 1000 * std::exp((mel - 15) / kMelsPerNeper);
}
double ToKaldi(double hz) { return 1127 * std::log1p(hz / 700); }
double FromKaldi(double mel) { return 700 * std::expm1(mel / 1127); }

}  // namespace

std::vector<double> MakeWindow(Window window, int size, bool symmetric) {
  // Codecs sample this one between the points.
  const double start = window == Window::kVorbis && !symmetric ? 0.5 : 0;
  std::vector<double> values(size);
  for (int i = 0; i < size; ++i)
    values[i] = WindowAt(
        window, (start + i) / std::max(symmetric ? size - 1 : size, 1));
  return values;
}

// Kaldi's triangles are straight in mels and have a height of 1. librosa's are
// straight in Hz, and have an area of 1.
std::vector<MelBand> MakeMelBands(const Framing& framing, bool as_kaldi) {
  const auto to_mel = as_kaldi ? ToKaldi : ToSlaney;
  const auto to_hz = as_kaldi ? FromKaldi : FromSlaney;
  const double low = to_mel(framing.mel_low);
  const double spacing =
      (to_mel(framing.mel_high) - low) / (framing.mel_bands + 1);
  const double bin_hz = framing.sample_rate / framing.fft_size;
  const auto place = [&](double hz) { return as_kaldi ? ToKaldi(hz) : hz; };
  std::vector<MelBand> bands(framing.mel_bands);
  for (int i = 0; i < framing.mel_bands; ++i) {
    const double left = to_hz(low + i * spacing);
    const double peak = to_hz(low + (i + 1) * spacing);
    const double right = to_hz(low + (i + 2) * spacing);
    const double height = as_kaldi ? 1 : 2 / (right - left);
    bands[i].first = static_cast<int>(left / bin_hz) + 1;
    for (int bin = bands[i].first;
         bin * bin_hz < right && bin <= framing.fft_size / 2; ++bin) {
      const double at = place(bin * bin_hz);
      const double share =
          std::min((at - place(left)) / (place(peak) - place(left)),
                   (place(right) - at) / (place(right) - place(peak)));
      bands[i].weights.push_back(
          static_cast<float>(height * std::max(share, 0.0)));
    }
  }
  return bands;
}

}  // namespace sparse_matmul::internal
