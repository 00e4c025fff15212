#include "layers/model/audio/audio_layers.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "layers/limits.h"
#include "layers/model/audio/filters.h"
#include "numerics/fft.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

using B = BinaryFunction;

constexpr int kMostFrame = 1 << 16;
constexpr int kMostBands = 1024;
constexpr int kMostRate = 768000;

bool IsMel(Features features) {
  return features == Features::kLogMel || features == Features::kLogMelKaldi;
}

absl::Status CheckTransform(int size) {
  if (size <= kMostFrame && RealFft::Takes(size)) return absl::OkStatus();
  return Invalid("the transform has size ", size, ", but must be even, up to ",
                 kMostFrame, ", and have no prime factor above 5");
}

absl::Status ResolveMel(bool as_kaldi, Framing& framing) {
  const double highest = framing.sample_rate / 2;
  if (framing.mel_low == 0 && framing.mel_high == 0) {
    framing.mel_low = as_kaldi ? 20 : 0;
    framing.mel_high = highest;
  }
  if (!(framing.mel_low >= 0 && framing.mel_low + 1 <= framing.mel_high &&
        framing.mel_high <= highest))
    return Invalid("the mel bands must lie from 0 to ", highest,
                   " Hz, and rise");
  if (framing.mel_bands < 1 || framing.mel_bands > kMostBands)
    return Invalid("there are ", framing.mel_bands,
                   " mel bands, but must be from 1 to ", kMostBands);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Framing> ResolveFraming(Framing framing, Features features) {
  if (features > Features::kLogMelKaldi || framing.window > Window::kPovey)
    return Invalid("its window or its features are unknown");
  if (!(framing.sample_rate >= 1 && framing.sample_rate <= kMostRate))
    return Invalid("the sample rate is ", framing.sample_rate,
                   ", but must be from 1 to ", kMostRate, " Hz");
  if (framing.hop < 1 || framing.hop > framing.frame ||
      framing.frame > kMostFrame) {
    return Invalid("the hop is ", framing.hop, " and the frame ", framing.frame,
                   ", but a hop must be from 1 to the frame, and that up to ",
                   kMostFrame);
  }
  if (features == Features::kSamples) return framing;
  const bool as_kaldi = features == Features::kLogMelKaldi;
  if (framing.fft_size == 0) {
    framing.fft_size = as_kaldi ? 2 : framing.frame;
    while (framing.fft_size < framing.frame) framing.fft_size *= 2;
  }
  if (framing.fft_size < framing.frame)
    return Invalid("the transform is shorter than the frame");
  SM_RETURN_IF_ERROR(CheckTransform(framing.fft_size));
  if (IsMel(features)) SM_RETURN_IF_ERROR(ResolveMel(as_kaldi, framing));
  return framing;
}

absl::StatusOr<AudioLayers::Analysis> AudioLayers::Analyse(
    const Framing& framing, Features features, int samples) {
  if (graph_.size(samples) != framing.hop)
    return Invalid("it takes a hop of ", framing.hop, " samples, but is given ",
                   graph_.size(samples));
  const bool as_kaldi = features == Features::kLogMelKaldi;
  int frame = Remember(samples, framing.frame);
  std::vector<double> window =
      MakeWindow(framing.window, framing.frame, /*symmetric=*/as_kaldi);
  if (as_kaldi) {
    frame = Emphasise(frame);
    for (double& factor : window) factor *= 32768;
  }
  if (as_kaldi || framing.window != Window::kRectangular)
    frame = Apply(B::kMultiply, frame, window);
  if (features == Features::kSamples) return Analysis{frame, std::nullopt};

  if (framing.fft_size > framing.frame)
    frame = Pick({frame}, framing.fft_size, [](int i) { return i; });
  const int spectrum = graph_.AddDft(name_, {framing.fft_size}, frame);
  if (features == Features::kComplex) return Analysis{spectrum, spectrum};
  const int power = Power(spectrum);
  if (features == Features::kMagnitude)
    return Analysis{graph_.AddUnary(name_, {UnaryFunction::kSqrt}, power),
                    spectrum};
  if (features == Features::kLogPower)
    return Analysis{Logarithm(power, 1e-12, M_LOG10E), spectrum};
  const int bands = Bands(framing, as_kaldi, power);
  return Analysis{
      as_kaldi ? Logarithm(bands, std::numeric_limits<float>::epsilon(), 1)
               : Logarithm(bands, 1e-10, 10 * M_LOG10E),
      spectrum};
}

absl::StatusOr<int> AudioLayers::Mask(int spectrum, int mask, double late) {
  const int size = graph_.size(spectrum);
  if (size % 2 != 0 ||
      (graph_.size(mask) != size / 2 && graph_.size(mask) != size)) {
    return Invalid("a mask needs a real or a complex value for each of ",
                   size / 2, " bins, but has ", graph_.size(mask), " values");
  }
  if (late < 0 || late != std::floor(late) || (late + 1) * size > kMaxDimension)
    return Invalid("the mask comes ", late,
                   " steps after its spectrum, which cannot wait for that");
  if (late > 0)
    spectrum = graph_.AddSlice(
        name_, Remember(spectrum, (static_cast<int>(late) + 1) * size), 0,
        size);
  if (graph_.size(mask) != size)
    return Apply(B::kMultiply, spectrum,
                 Pick({mask}, size, [](int i) { return i / 2; }));
  std::vector<double> signs(size, 1);
  for (int i = 0; i < size; i += 2) signs[i] = -1;
  const int turned = Apply(
      B::kMultiply, Pick({spectrum}, size, [](int i) { return i ^ 1; }), signs);
  const int along = Apply(B::kMultiply, spectrum,
                          Pick({mask}, size, [](int i) { return i & ~1; }));
  return Apply(B::kAdd, along,
               Apply(B::kMultiply, turned,
                     Pick({mask}, size, [](int i) { return i | 1; })));
}

absl::StatusOr<int> AudioLayers::Invert(int spectrum) {
  const int size = graph_.size(spectrum) - 2;
  SM_RETURN_IF_ERROR(CheckTransform(size));
  return graph_.AddDft(name_, {size, /*inverse=*/true}, spectrum);
}

absl::StatusOr<int> AudioLayers::Overlap(int frame, int hop) {
  const int size = graph_.size(frame);
  if (hop < 1 || hop > size)
    return Invalid("a frame of ", size, " samples does not hold a hop of ",
                   hop);
  if (hop == size) return frame;
  const int earlier =
      graph_.AddState(name_ + ".overlap", std::vector<float>(size - hop));
  const int sum =
      Apply(B::kAdd, frame, Pick({earlier}, size, [](int i) { return i; }));
  graph_.SetNext(earlier, graph_.AddSlice(name_, sum, hop, size - hop));
  return graph_.AddSlice(name_, sum, 0, hop);
}

absl::StatusOr<int> AudioLayers::Synthesise(const Framing& framing,
                                            int spectrum) {
  // Below this, undoing the window would turn float32's own errors into noise.
  constexpr double kLeastCover = 1e-6;
  if (graph_.size(spectrum) != framing.fft_size + 2) {
    return Invalid("a spectrum needs two values for each of ",
                   framing.fft_size / 2 + 1, " bins, but has ",
                   graph_.size(spectrum), " values");
  }
  std::vector<double> window =
      MakeWindow(framing.window, framing.frame, /*symmetric=*/false);
  std::vector<double> cover(framing.hop);
  for (int i = 0; i < framing.frame; ++i)
    cover[i % framing.hop] += window[i] * window[i];
  if (*std::min_element(cover.begin(), cover.end()) < kLeastCover)
    return Invalid(
        "at a hop of ", framing.hop,
        " the window loses some samples, so they cannot be put back");
  for (int i = 0; i < framing.frame; ++i) window[i] /= cover[i % framing.hop];
  SM_ASSIGN_OR_RETURN(int frame, Invert(spectrum));
  if (framing.fft_size > framing.frame)
    frame = graph_.AddSlice(name_, frame, 0, framing.frame);
  return Overlap(Apply(B::kMultiply, frame, window), framing.hop);
}

int AudioLayers::Separate(int spectrum) {
  const int bins = graph_.size(spectrum) / 2;
  return Pick({spectrum}, 2 * bins,
              [&](int i) { return i % bins * 2 + i / bins; });
}

int AudioLayers::Interleave(int parts) {
  const int bins = graph_.size(parts) / 2;
  return Pick({parts}, 2 * bins, [&](int i) { return i % 2 * bins + i / 2; });
}

int AudioLayers::Pick(std::vector<int> values, int count,
                      absl::FunctionRef<int(int)> place) {
  int size = 0;
  for (const int value : values) size += graph_.size(value);
  std::vector<int32_t> indices(count);
  for (int i = 0; i < count; ++i)
    indices[i] = place(i) < size ? place(i) : Gather::kZero;
  return graph_.AddGather(name_, std::move(values), std::move(indices));
}

int AudioLayers::Apply(BinaryFunction function, int a, int b) {
  return graph_.AddBinary(name_, function, a, b);
}

int AudioLayers::Apply(BinaryFunction function, int a,
                       const std::vector<double>& numbers) {
  return Apply(function, a,
               graph_.AddConstant(name_, {numbers.begin(), numbers.end()}));
}

int AudioLayers::Remember(int value, int size) {
  const int newest = graph_.size(value);
  if (size == newest) return value;
  const int earlier =
      graph_.AddState(name_ + ".earlier", std::vector<float>(size - newest));
  graph_.SetNext(earlier, Pick({earlier, value}, size - newest,
                               [&](int i) { return i + newest; }));
  return Pick({earlier, value}, size, [](int i) { return i; });
}

// Kaldi removes the mean, and then most of each sample from the next.
int AudioLayers::Emphasise(int frame) {
  const int centred = Apply(
      B::kSubtract, frame, graph_.AddReduce(name_, Reduction::kMean, frame, 1));
  const int before = Pick({centred}, graph_.size(frame),
                          [](int i) { return std::max(i - 1, 0); });
  return Apply(B::kSubtract, centred,
               Apply(B::kMultiply, before, std::vector<double>{0.97}));
}

int AudioLayers::Power(int spectrum) {
  const int bins = graph_.size(spectrum) / 2;
  const int squares = Apply(B::kMultiply, spectrum, spectrum);
  const int real = Pick({squares}, bins, [](int i) { return 2 * i; });
  return Apply(B::kAdd, real,
               Pick({squares}, bins, [](int i) { return 2 * i + 1; }));
}

// Each band is the sum of a run of bins, as long as the widest's.
int AudioLayers::Bands(const Framing& framing, bool as_kaldi, int power) {
  const std::vector<MelBand> bands = MakeMelBands(framing, as_kaldi);
  int run = 1;
  for (const MelBand& band : bands)
    run = std::max(run, static_cast<int>(band.weights.size()));
  std::vector<double> weights;
  for (const MelBand& band : bands) {
    weights.insert(weights.end(), band.weights.begin(), band.weights.end());
    weights.resize(weights.size() + run - band.weights.size());
  }
  const int runs = Pick({power}, framing.mel_bands * run,
                        [&](int i) { return bands[i / run].first + i % run; });
  return graph_.AddReduce(name_, Reduction::kSum,
                          Apply(B::kMultiply, runs, weights),
                          framing.mel_bands);
}

int AudioLayers::Logarithm(int value, double floor, double factor) {
  const int logarithm =
      graph_.AddUnary(name_, {UnaryFunction::kLog},
                      Apply(B::kMax, value, std::vector<double>{floor}));
  return factor == 1
             ? logarithm
             : Apply(B::kMultiply, logarithm, std::vector<double>{factor});
}

}  // namespace sparse_matmul::internal
