#include "layers/model/precision/test_signals.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>

#include "layers/model/port_info.h"
#include "sparse_matmul/internal/random.h"

namespace sparse_matmul::internal {
namespace {

// For one signal: the multiplications, and the floats of its inputs and
// outputs.
constexpr int64_t kMostWork = 30'000'000;
constexpr int64_t kMostFloats = int64_t{1} << 19;

// Results that give a steady figure for a model without state, and steps that
// let one with state settle.
constexpr int64_t kEnoughResults = 2048;
constexpr int64_t kEnoughSteps = 1024;
constexpr int64_t kFewestSteps = 16;
constexpr int kLongRun = 8;  // Times the others' steps.

int64_t WorkInStep(const Graph& graph) {
  constexpr int64_t kForNode = 200;
  constexpr int64_t kForValue = 4;
  int64_t work = 1;
  for (const int size : graph.value_sizes) work += kForNode + kForValue * size;
  for (const Node& node : graph.nodes) {
    if (const auto* linear = LayerOf(node)) {
      const BlockCsr& weights = linear->matrix.weights;
      work += static_cast<int64_t>(weights.block_cols.size()) *
              weights.block.area() * linear->positions;
    }
  }
  return work;
}

int CountSteps(const Graph& graph) {
  int64_t narrowest = kEnoughResults;
  for (const Port& port : graph.outputs)
    narrowest = std::min<int64_t>(narrowest, graph.value_sizes[port.value]);
  const bool has_state = !graph.states.empty();
  const int64_t wanted =
      has_state ? kEnoughSteps
                : std::max(kEnoughResults / narrowest, kFewestSteps);
  const int64_t affordable =
      std::max(kMostWork / WorkInStep(graph), has_state ? kFewestSteps : 1);
  const int64_t floats =
      int64_t{TotalSize(graph, graph.inputs)} + TotalSize(graph, graph.outputs);
  return static_cast<int>(std::min(
      {wanted, affordable, std::max<int64_t>(kMostFloats / floats, 1)}));
}

// Uses only arithmetic that IEEE 754 defines exactly.
class Synthesiser {
 public:
  explicit Synthesiser(const Graph& graph)
      : graph_(graph),
        size_(TotalSize(graph, graph.inputs)),
        steps_(CountSteps(graph)) {}

  std::vector<float> Noise(float level, float offset = 0) {
    return Fill(steps_, [&](int /*step*/, int /*i*/) {
      return offset + level * Draw();
    });
  }

  // Errors that a loop magnifies take time to grow.
  std::vector<float> LongNoise(float level) {
    return Fill(LongSteps(),
                [&](int /*step*/, int /*i*/) { return level * Draw(); });
  }

  // Noise in some elements, while the rest stand still as an effect's knobs do.
  std::vector<float> BesideKnobs(Range noisy, float level) {
    std::vector<float> knobs(size_);
    for (float& knob : knobs) knob = 0.75F + Draw() / 4;
    return Fill(steps_, [&](int /*step*/, int i) {
      return i >= noisy.begin && i < noisy.end ? level * Draw() : knobs[i];
    });
  }

  // Magnitudes that fall by 80 dB along each input.
  std::vector<float> Spectra(float level) {
    std::vector<float> envelope;
    for (const Port& port : graph_.inputs) {
      const int size = graph_.value_sizes[port.value];
      for (int i = 0; i < size; ++i)
        envelope.push_back(std::ldexp(level, -kOctaves * i / size));
    }
    return Fill(steps_, [&](int /*step*/, int i) {
      return envelope[i] * std::abs(Draw());
    });
  }

  // Logarithms of power, which fall along each input, and rise and fall
  // together from step to step.
  std::vector<float> LogSpectra(float level) {
    float loudness = 0;
    return Fill(steps_, [&](int /*step*/, int i) {
      if (i == 0) loudness = 0.8F * loudness + 3 * Draw();
      const float tilt = static_cast<float>(i) / static_cast<float>(size_);
      return level * (loudness - 2 - 6 * tilt + 2 * Draw());
    });
  }

  // A waveform that runs on from step to step: a low hum with a falling series
  // of overtones, over a faint hiss.
  std::vector<float> Tones(float level) {
    constexpr double kCyclesInSample = 0.0087;
    double phase = 0;
    return Fill(steps_, [&](int /*step*/, int /*i*/) {
      phase += kCyclesInSample;
      if (phase >= 1) phase -= 1;
      // Two arcs of a parabola, which are nearly a sine.
      const double x = 2 * phase - 1;
      const auto hum = static_cast<float>(4 * x * (1 - std::abs(x)));
      return level * (hum + 1e-4F * Draw());
    });
  }

  // Each element has a size of its own, as sensors in different units do.
  std::vector<float> MixedScales(float level) {
    std::vector<float> scales(size_);
    for (float& scale : scales)
      scale = std::ldexp(level, -static_cast<int>(random_() % (kOctaves + 1)));
    return Fill(steps_,
                [&](int /*step*/, int i) { return scales[i] * Draw(); });
  }

  // One step in sixteen is not silent.
  std::vector<float> Bursts() {
    return Fill(steps_, [&](int step, int /*i*/) {
      return step % kFewestSteps == 0 ? Draw() : 0;
    });
  }

  // Each element wanders slowly and stays positive, so that errors last and
  // add up.
  std::vector<float> Drift() {
    std::vector<float> places(size_);
    for (float& place : places) place = Draw() / 2;
    return Fill(LongSteps(), [&](int /*step*/, int i) {
      places[i] = 0.999F * places[i] + 0.02F * Draw();
      return std::abs(places[i]);
    });
  }

 private:
  static constexpr int kOctaves = 13;

  int LongSteps() const {
    return graph_.states.empty() ? steps_ : kLongRun * steps_;
  }

  float Draw() { return Uniform(random_, -1, 1); }

  template <typename Function>
  std::vector<float> Fill(int steps, Function value) const {
    std::vector<float> inputs;
    inputs.reserve(static_cast<size_t>(steps) * size_);
    for (int step = 0; step < steps; ++step) {
      for (int i = 0; i < size_; ++i) inputs.push_back(value(step, i));
    }
    return inputs;
  }

  const Graph& graph_;
  const int size_;
  const int steps_;
  std::minstd_rand random_;
};

// The parts of the input that may be sound beside settings: each of the first
// few ports, or the first element of a short one that is alone.
std::vector<Range> PartsThatMayBeSound(const Graph& graph) {
  constexpr size_t kMostParts = 3;
  constexpr int kMostKnobs = 8;
  std::vector<Range> parts;
  for (const PortInfo& port : InfoOf(graph, graph.inputs)) {
    if (parts.size() < kMostParts)
      parts.push_back({port.offset, port.offset + port.size});
  }
  if (parts.size() > 1) return parts;
  if (parts[0].size() > 1 && parts[0].size() <= 1 + kMostKnobs) return {{0, 1}};
  return {};
}

}  // namespace

std::vector<Signal> MakeTestSignals(const Graph& graph) {
  Synthesiser make(graph);
  // Braces evaluate these in order.
  std::vector<Signal> signals = {{"plain noise", make.Noise(1)},
                                 {"loud noise", make.Noise(30)},
                                 {"soft noise", make.Noise(0.1F)},
                                 {"quiet noise", make.LongNoise(1e-2F),
                                  /*is_sound=*/!graph.states.empty()},
                                 {"faint noise", make.Noise(1e-3F)},
                                 {"noise on an offset", make.Noise(1e-2F, 1)},
                                 {"steep spectra", make.Spectra(10)},
                                 {"log spectra", make.LogSpectra(1)},
                                 {"scaled log spectra", make.LogSpectra(0.1F)},
                                 {"a low tone", make.Tones(0.5F)},
                                 {"a quiet tone", make.Tones(2e-3F)},
                                 {"mixed scales", make.MixedScales(10)},
                                 {"silence", make.Noise(0)},
                                 {"bursts in silence", make.Bursts()},
                                 {"a long, slow drift", make.Drift()}};
  for (const Range part : PartsThatMayBeSound(graph))
    signals.push_back({"quiet noise beside steady inputs",
                       make.BesideKnobs(part, 3e-3F), /*is_sound=*/true});
  return signals;
}

}  // namespace sparse_matmul::internal
