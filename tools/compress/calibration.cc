#include "tools/compress/calibration.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numeric>
#include <utility>

#include "layers/model/port_info.h"
#include "layers/model/run/runner.h"
#include "numerics/dense/parallel.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/isa.h"
#include "tools/compress/variations.h"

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

// The data's steps for each of a variation's. Those that are fitted to are run
// for every trial of every layer, and the fresh ones only for whole mixes.
constexpr int64_t kStepsPerFittedStep = 16;
constexpr int64_t kStepsPerFreshStep = 5;

// Makes up for a variation that is 30 dB quieter.
constexpr double kMostWeight = 1024;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double Ratio(double error, double signal) {
  if (error == 0) return 0;
  return signal > 0 ? error / signal : kInfinity;
}

// The model with its matrices' inputs as further outputs.
Graph WithProbes(Graph graph) {
  for (const Node& node : graph.nodes) {
    if (LayerOf(node) != nullptr)
      graph.outputs.push_back({node.name, VectorsOf(node)});
  }
  return graph;
}

std::vector<Calibration::Layer> EmptyLayers(const Graph& graph) {
  int64_t cols = 1;
  for (const Node& node : graph.nodes) {
    if (const auto* linear = LayerOf(node)) cols += linear->matrix.weights.cols;
  }
  const auto widest =
      static_cast<int>(std::min(kWidestSegment, kMostProducts / cols));
  std::vector<Calibration::Layer> layers;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (const auto* linear = LayerOf(graph.nodes[i])) {
      const Moments empty(linear->matrix.weights.cols, widest);
      layers.push_back({static_cast<int>(i), empty, empty});
    }
  }
  return layers;
}

bool IsFinite(float value) { return std::isfinite(value); }

// Of the places from `begin` to `end` in every `stride` of `values`.
double MeanSquare(const std::vector<float>& values, size_t begin, size_t end,
                  size_t stride) {
  double sum = 0;
  size_t count = 0;
  for (size_t step = 0; step < values.size(); step += stride) {
    for (size_t i = step + begin; i < step + end; ++i, ++count)
      sum += double{values[i]} * values[i];
  }
  return sum / count;
}

// Noise is relative, so inputs that are quieter than `usual` count for more.
int WeightOf(double power, double usual) {
  if (power == 0) return 1;
  return static_cast<int>(std::clamp(usual / power, 1.0, kMostWeight));
}

}  // namespace

Calibration::Calibration(const Graph& graph, Clips clips)
    : inputs_(clips.inputs),
      steps_(static_cast<int64_t>(inputs_.size()) /
             TotalSize(graph, graph.inputs)),
      layers_(EmptyLayers(graph)),
      outputs_(InfoOf(graph, graph.outputs)),
      energies_(outputs_.size()) {
  int64_t values = TotalSize(graph, graph.outputs);
  for (const Layer& layer : layers_)
    values += graph.value_sizes[VectorsOf(graph.nodes[layer.node])];
  longest_chunk_ =
      std::clamp<int64_t>(kMostValuesInChunk / values, 1, kMostStepsInChunk);
  // Neighbouring steps are alike, so long stretches are held out: every fourth
  // of these.
  constexpr int kStretches = 8;
  for (int stretch = 0; stretch < kStretches; ++stretch) {
    const int64_t end = steps_ * (stretch + 1) / kStretches;
    for (int64_t first = steps_ * stretch / kStretches; first < end;) {
      const auto* next =
          std::upper_bound(clips.starts.begin(), clips.starts.end(), first);
      const int64_t last = std::min({first + longest_chunk_, end,
                                     next == clips.starts.end() ? end : *next});
      chunks_.push_back(
          {first, static_cast<int>(last - first), stretch % 4 == 3,
           std::binary_search(clips.starts.begin(), next, first)});
      first = last;
    }
  }
}

absl::StatusOr<Calibration> Calibration::Collect(const Graph& graph,
                                                 Clips clips,
                                                 Progress& progress) {
  Calibration calibration(graph, clips);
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
  calibration.scarce_ = std::any_of(
      calibration.layers_.begin(), calibration.layers_.end(),
      [](const Layer& layer) { return layer.fit.samples < layer.fit.cols; });
  return calibration;
}

std::vector<double> Calibration::OutputPowers() const {
  std::vector<double> powers;
  powers.reserve(energies_.size());
  for (const Energy energy : energies_)
    powers.push_back((energy.fit + energy.held_out) / steps_);
  return powers;
}

absl::Status Calibration::Vary(const Graph& graph, int weight,
                               Progress& progress) {
  std::vector<int64_t> steps;
  for (const Chunk& chunk : chunks_) {
    if (chunk.held_out) continue;
    for (int i = 0; i < chunk.steps; ++i) steps.push_back(chunk.first + i);
  }
  const int64_t length =
      std::max<int64_t>(steps_ / kStepsPerFittedStep, kMinCalibrationSteps);
  std::vector<Signal> signals = MakeVariations(graph, inputs_, steps, length);
  SM_RETURN_IF_ERROR(
      progress.Begin("Varying the data", 2 * length * signals.size()));
  SM_RETURN_IF_ERROR(Learn(graph, signals, weight, progress));
  SM_ASSIGN_OR_RETURN(
      fitted_variations_,
      VariedTrial::Create(graph, std::move(signals), OutputPowers(), progress));
  return progress.End();
}

absl::Status Calibration::SetExam(const Graph& graph, Progress& progress) {
  std::vector<int64_t> steps(steps_);
  std::iota(steps.begin(), steps.end(), 0);
  const int64_t length =
      std::max(steps_ / kStepsPerFreshStep, kLeastStepsForSnr);
  std::vector<Signal> signals = MakeVariations(graph, inputs_, steps, length);
  std::vector<Signal> long_signals = MakeLongVariations(graph, inputs_, steps);
  SM_RETURN_IF_ERROR(
      progress.Begin("Making test signals",
                     length * signals.size() + steps_ * long_signals.size()));
  SM_ASSIGN_OR_RETURN(long_variations_,
                      VariedTrial::Create(graph, std::move(long_signals),
                                          OutputPowers(), progress));
  SM_ASSIGN_OR_RETURN(
      fresh_variations_,
      VariedTrial::Create(graph, std::move(signals), OutputPowers(), progress));
  return progress.End();
}

std::vector<size_t> Calibration::ProbeOffsets(const Graph& graph) const {
  std::vector<size_t> offsets(1, TotalSize(graph, graph.outputs));
  for (const Layer& layer : layers_) {
    offsets.push_back(offsets.back() +
                      graph.value_sizes[VectorsOf(graph.nodes[layer.node])]);
  }
  return offsets;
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
  const std::vector<size_t> offsets = ProbeOffsets(graph);
  for (const Chunk& chunk : chunks_) {
    if (chunk.starts_clip) (void)runner->Reset(0);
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

absl::Status Calibration::Learn(const Graph& graph,
                                const std::vector<Signal>& signals, int weight,
                                Progress& progress) {
  const Graph probed = WithProbes(graph);
  SM_ASSIGN_OR_RETURN(const auto runner, NewReproducibleRunner(probed));
  const size_t size = inputs_.size() / steps_;
  const size_t stride = runner->output_size();
  const std::vector<size_t> offsets = ProbeOffsets(graph);
  std::vector<double> usual;
  usual.reserve(layers_.size());
  for (const Layer& layer : layers_) usual.push_back(layer.fit.MeanSquare());
  for (const Signal& signal : signals) {
    (void)runner->Reset(0);
    for (size_t first = 0; first < signal.inputs.size();
         first += longest_chunk_ * size) {
      const auto part = absl::MakeConstSpan(signal.inputs)
                            .subspan(first, longest_chunk_ * size);
      const auto steps = static_cast<int>(part.size() / size);
      std::vector<float> seen(steps * stride);
      (void)runner->Run(part, absl::MakeSpan(seen));
      // The model need not take what it was never made for.
      if (!std::all_of(seen.begin(), seen.end(), IsFinite)) break;
      SM_RETURN_IF_ERROR(ParallelFor(layers_.size(), [&](int i) {
        const int times = WeightOf(
            MeanSquare(seen, offsets[i], offsets[i + 1], stride), usual[i]);
        Moments& moments = layers_[i].fit;
        for (size_t at = offsets[i]; at < offsets[i + 1]; at += moments.cols)
          moments.Add(&seen[at], steps, stride, times * weight);
        return absl::OkStatus();
      }));
      SM_RETURN_IF_ERROR(progress.Advance(steps));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Noise> Calibration::NoiseOf(const Graph& approximate) const {
  SM_ASSIGN_OR_RETURN(const auto runner, NewReproducibleRunner(approximate));
  std::vector<Energy> errors(outputs_.size());
  std::vector<float> outputs;
  for (const Chunk& chunk : chunks_) {
    if (chunk.starts_clip) (void)runner->Reset(0);
    outputs.resize(chunk.steps * runner->output_size());
    if (runner->Run(InputsOf(chunk), absl::MakeSpan(outputs)) !=
        StepResult::kOk)
      return Noise{kInfinity, kInfinity, kInfinity, kInfinity};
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
  noise.varied = fitted_variations_.Worst(*runner).noise / kVariedLeeway;
  return noise;
}

absl::StatusOr<Finding> Calibration::Examine(const Graph& approximate,
                                             double enough) const {
  SM_ASSIGN_OR_RETURN(const auto runner, NewReproducibleRunner(approximate));
  return fresh_variations_.Worst(*runner, enough);
}

absl::StatusOr<Finding> Calibration::ExamineAtLength(const Graph& approximate,
                                                     double enough) const {
  SM_ASSIGN_OR_RETURN(const auto runner, NewReproducibleRunner(approximate));
  return long_variations_.Worst(*runner, enough);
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

int64_t Calibration::held_out_steps() const {
  int64_t steps = 0;
  for (const Chunk& chunk : chunks_) steps += chunk.held_out ? chunk.steps : 0;
  return steps;
}

absl::Span<const float> Calibration::InputsOf(const Chunk& chunk) const {
  const size_t size = inputs_.size() / steps_;
  return inputs_.subspan(chunk.first * size, chunk.steps * size);
}

}  // namespace sparse_matmul::internal
