// How a model turns samples into what its layers take, and their result back
// into samples. A step is one hop.

#ifndef SPARSE_MATMUL_AUDIO_H_
#define SPARSE_MATMUL_AUDIO_H_

#include <cstdint>

namespace sparse_matmul {

// Each is periodic, except with Kaldi's features.
enum class Window : uint8_t {
  kRectangular,
  kHann,
  kSqrtHann,
  kHamming,
  kVorbis,
  kPovey,  // Hann's, to the power of 0.85.
};

enum class Features : uint8_t {
  kSamples,
  kComplex,  // NumPy's rfft: a real and an imaginary part for each bin.
  kMagnitude,
  kLogPower,  // log10 of the squared magnitude, and at least -12.
  // librosa's power_to_db of its melspectrogram, with no top_db.
  kLogMel,
  // Kaldi's fbank with no dither, of samples scaled to 16 bits.
  kLogMelKaldi,
};

struct Framing {
  double sample_rate = 0;  // In Hz.
  // A frame ends with the step's hop. The first is zeros before that.
  int frame = 0;
  int hop = 0;
  Window window = Window::kRectangular;
  // Zeros extend a frame to this size, which is even and has no prime factor
  // above 5. By default it is the frame's, or for Kaldi the next power of two.
  int fft_size = 0;

  int mel_bands = 0;
  // In Hz. With both at 0, the bands reach half the rate, and start from 0 or
  // for Kaldi from 20.
  double mel_low = 0;
  double mel_high = 0;
};

}  // namespace sparse_matmul

#endif  // SPARSE_MATMUL_AUDIO_H_
