#include "tools/compress/calibration.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <random>
#include <variant>

#include "layers/model/port_info.h"
#include "layers/model/run/runner.h"
#include "numerics/dense/parallel.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/isa.h"

namespace sparse_matmul::internal {
namespace {

// Ranking a row takes time in proportion to the square of a segment's width.
constexpr int64_t kWidestSegment = 768;
// A model with very many inputs gets narrower segments, to keep to this.
constexpr int64_t kMostProducts = int64_t{1} << 24;

// A chunk is run at once, and holds this much at most.
constexpr int64_t kMostStepsInChunk = 512;
constexpr int64_t kMostValuesInChunk = int64_t{1} << 22;

// An SNR takes this many steps, and this many values of each output. A detector
// errs mostly at its few changes of mind.
constexpr int64_t kLeastStepsForSnr = 64;
constexpr int64_t kLeastValuesForSnr = 1000;

// The most that `Noise::bound` allows for, which is 6 dB.
constexpr double kWidestMargin = 4;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double Ratio(double error, double signal) {
  if (error == 0) return 0;
  return signal > 0 ? error / signal : kInfinity;
}

// The model with its matrices' inputs as further outputs.
Graph WithProbes(Graph graph) {
  for (const Node& node : graph.nodes) {
    if (std::holds_alternative<Linear>(node.operation))
      graph.outputs.push_back({node.name, node.inputs[0]});
  }
  return graph;
}

std::vector<Calibration::Layer> EmptyLayers(const Graph& graph) {
  int64_t cols = 1;
  for (const Node& node : graph.nodes) {
    if (const auto* linear = std::get_if<Linear>(&node.operation))
      cols += linear->matrix.weights.cols;
  }
  const auto widest =
      static_cast<int>(std::min(kWidestSegment, kMostProducts / cols));
  std::vector<Calibration::Layer> layers;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (const auto* linear = std::get_if<Linear>(&graph.nodes[i].operation)) {
      const Moments empty(linear->matrix.weights.cols, widest);
      layers.push_back({static_cast<int>(i), empty, empty});
    }
  }
  return layers;
}

bool IsFinite(float value) { return std::isfinite(value); }

}  // namespace

Calibration::Calibration(const Graph& graph, absl::Span<const float> inputs)
    : inputs_(inputs),
      steps_(static_cast<int64_t>(inputs.size()) /
             TotalSize(graph, graph.inputs)),
      layers_(EmptyLayers(graph)),
      outputs_(InfoOf(graph, graph.outputs)),
      energies_(outputs_.size()) {
  int64_t values = TotalSize(graph, graph.outputs);
  for (const Layer& layer : layers_)
    values += graph.value_sizes[graph.nodes[layer.node].inputs[0]];
  const int64_t longest =
      std::clamp<int64_t>(kMostValuesInChunk / values, 1, kMostStepsInChunk);
  // Neighbouring steps are alike, so long stretches are held out: every fourth
  // of these.
  constexpr int kStretches = 8;
  for (int stretch = 0; stretch < kStretches; ++stretch) {
    const int64_t end = steps_ * (stretch + 1) / kStretches;
    for (int64_t first = steps_ * stretch / kStretches; first < end;
         first += longest) {
      chunks_.push_back({first,
                         static_cast<int>(std::min(longest, end - first)),
                         stretch % 4 == 3});
    }
  }
}

absl::StatusOr<Calibration> Calibration::Collect(const Graph& graph,
                                                 absl::Span<const float> inputs,
                                                 Progress& progress) {
  Calibration calibration(graph, inputs);
  if (calibration.steps_ < kMinCalibrationSteps) {
    return Invalid("calibration needs at least ", kMinCalibrationSteps,
                   " steps, and hundreds to do well, but there are ",
                   calibration.steps_);
  }
  SM_RETURN_IF_ERROR(ActiveIsa().status());  // `Multiply` requires one.
  SM_RETURN_IF_ERROR(progress.Begin("Running the model", calibration.steps_));
  SM_RETURN_IF_ERROR(calibration.Observe(graph, progress));
  SM_RETURN_IF_ERROR(progress.End());
  if (std::all_of(calibration.energies_.begin(), calibration.energies_.end(),
                  [](Energy energy) { return energy.held_out == 0; })) {
    return Invalid(
        "the model's outputs are all zero on the steps held out, so nothing "
        "can be judged on them");
  }
  return calibration;
}

template <typename Function>
void Calibration::AddEnergies(const Chunk& chunk, Function value,
                              std::vector<Energy>& energies) const {
  size_t place = chunk.first * (outputs_.back().offset + outputs_.back().size);
  for (int step = 0; step < chunk.steps; ++step) {
    for (size_t port = 0; port < outputs_.size(); ++port) {
      double& sum =
          chunk.held_out ? energies[port].held_out : energies[port].fit;
      for (int i = 0; i < outputs_[port].size; ++i) {
        const double term = value(place++);
        sum += term * term;
      }
    }
  }
}

absl::Status Calibration::Observe(const Graph& graph, Progress& progress) {
  const Graph probed = WithProbes(graph);
  SM_ASSIGN_OR_RETURN(const auto runner, NewReproducibleRunner(probed));
  const size_t stride = runner->output_size();
  const size_t outputs = TotalSize(graph, graph.outputs);
  std::vector<size_t> offsets = {outputs};
  for (const Layer& layer : layers_) {
    offsets.push_back(offsets.back() +
                      graph.value_sizes[graph.nodes[layer.node].inputs[0]]);
  }
  for (const Chunk& chunk : chunks_) {
    std::vector<float> seen(chunk.steps * stride);
    (void)runner->Run(InputsOf(chunk), absl::MakeSpan(seen));
    const auto bad = std::find_if_not(seen.begin(), seen.end(), IsFinite);
    if (bad != seen.end()) {
      return Invalid("step ", chunk.first + (bad - seen.begin()) / stride,
                     ": the model overflows float32 or gives NaN");
    }
    SM_RETURN_IF_ERROR(ParallelFor(layers_.size(), [&](int i) {
      Moments& moments = chunk.held_out ? layers_[i].held_out : layers_[i].fit;
      for (size_t at = offsets[i]; at < offsets[i + 1]; at += moments.cols)
        moments.Add(&seen[at], chunk.steps, stride);
      return absl::OkStatus();
    }));
    for (auto step = seen.begin(); step != seen.end(); step += stride)
      expected_.insert(expected_.end(), step, step + outputs);
    AddEnergies(
        chunk, [&](size_t i) { return expected_[i]; }, energies_);
    SM_RETURN_IF_ERROR(progress.Advance(chunk.steps));
  }

  return absl::OkStatus();
}

absl::StatusOr<Noise> Calibration::NoiseOf(const Graph& approximate) const {
  SM_ASSIGN_OR_RETURN(const auto runner, NewReproducibleRunner(approximate));
  std::vector<Energy> errors(outputs_.size());
  std::vector<float> outputs;
  for (const Chunk& chunk : chunks_) {
    outputs.resize(chunk.steps * runner->output_size());
    if (runner->Run(InputsOf(chunk), absl::MakeSpan(outputs)) !=
        StepResult::kOk)
      return Noise{kInfinity, kInfinity, kInfinity};
    const size_t first = chunk.first * runner->output_size();
    AddEnergies(
        chunk,
        [&](size_t i) { return double{outputs[i - first]} - expected_[i]; },
        errors);
  }
  Noise noise;
  for (size_t port = 0; port < errors.size(); ++port) {
    const Energy error = errors[port];
    const Energy signal = energies_[port];
    const double overall =
        Ratio(error.fit + error.held_out, signal.fit + signal.held_out);
    // An output may be silent throughout one part.
    const double held_out =
        signal.held_out > 0 ? error.held_out / signal.held_out : overall;
    const double fit = signal.fit > 0 ? error.fit / signal.fit : overall;
    const double worst = std::max(held_out, overall);
    const double margin =
        std::isinf(worst)
            ? 1
            : std::min(Ratio(std::max(held_out, fit), std::min(held_out, fit)),
                       kWidestMargin);
    noise = {std::max(noise.held_out, held_out), std::max(noise.worst, worst),
             std::max(noise.bound, worst * margin)};
  }
  return noise;
}

absl::Status Calibration::CheckEnoughForSnr() const {
  const PortInfo& narrowest = *std::min_element(
      outputs_.begin(), outputs_.end(),
      [](const PortInfo& a, const PortInfo& b) { return a.size < b.size; });
  const int64_t needed =
      std::max(kLeastStepsForSnr,
               (kLeastValuesForSnr + narrowest.size - 1) / narrowest.size);
  if (steps_ >= needed) return absl::OkStatus();
  return Invalid(steps_, " steps are too few to promise an SNR for ",
                 Describe("output", narrowest.name),
                 " on other data. --min-snr needs at least ", needed,
                 " varied steps: calibrate on more");
}

std::vector<float> Calibration::Scrambled() const {
  constexpr float kShare = 0.1F;
  const size_t size = inputs_.size() / steps_;
  std::minstd_rand random;
  std::vector<float> scrambled;
  scrambled.reserve(inputs_.size());
  for (int64_t step = steps_ - 1; step >= 0; --step) {
    for (size_t i = 0; i < size; ++i) {
      const float own = inputs_[step * size + i];
      const float other = inputs_[random() % steps_ * size + i];
      scrambled.push_back(own + kShare * (other - own));
    }
  }
  return scrambled;
}

int64_t Calibration::held_out_steps() const {
  int64_t steps = 0;
  for (const Chunk& chunk : chunks_) steps += chunk.held_out ? chunk.steps : 0;
  return steps;
}

bool Calibration::IsScarce() const {
  return std::any_of(layers_.begin(), layers_.end(), [](const Layer& layer) {
    return layer.fit.samples < layer.fit.cols;
  });
}

absl::Span<const float> Calibration::InputsOf(const Chunk& chunk) const {
  const size_t size = inputs_.size() / steps_;
  return inputs_.subspan(chunk.first * size, chunk.steps * size);
}

}  // namespace sparse_matmul::internal
