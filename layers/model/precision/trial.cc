#include "layers/model/precision/trial.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <utility>

#include "layers/model/port_info.h"
#include "layers/model/precision/hazards.h"
#include "layers/model/run/runner.h"
#include "numerics/platform/status_macros.h"
#include "sparse_matmul/internal/random.h"

namespace sparse_matmul::internal {
namespace {

// The outputs from the initial state, or none if a step is not finite.
std::vector<float> Play(Executor& runner, const std::vector<float>& inputs,
                        size_t input_size) {
  std::vector<float> outputs(inputs.size() / input_size * runner.output_size());
  (void)runner.Reset(0);
  if (runner.Run(inputs, absl::MakeSpan(outputs)) != StepResult::kOk)
    outputs.clear();
  return outputs;
}

// Over the `part` of each of the first `steps`, which are `stride` apart.
double NoiseIn(size_t steps, Range part, size_t stride,
               const std::vector<float>& expected,
               const std::vector<float>& actual) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (actual.empty()) return kInfinity;
  double energy = 0;
  double errors = 0;
  for (size_t step = 0; step < steps; ++step) {
    for (int i = part.begin; i < part.end; ++i) {
      const double value = expected[step * stride + i];
      const double error = value - actual[step * stride + i];
      energy += value * value;
      errors += error * error;
    }
  }
  if (errors == 0) return 0;
  return energy > 0 ? errors / energy : kInfinity;
}

// The same for the changes from step to step, once the model has settled. An
// offset or a click at the start then hides no noise.
double NoiseInChanges(size_t steps, Range part, size_t stride,
                      const std::vector<float>& expected,
                      const std::vector<float>& actual) {
  // Below this share of the level, changes are float32's own rounding.
  constexpr double kFloor = 1e-10;
  if (actual.empty()) return 0;
  double energy = 0;
  double errors = 0;
  for (size_t step = steps / 2 + 1; step < steps; ++step) {
    for (size_t i = step * stride + part.begin; i < step * stride + part.end;
         ++i) {
      const double change = double{expected[i]} - expected[i - stride];
      const double error = change - (double{actual[i]} - actual[i - stride]);
      energy += change * change + kFloor * expected[i] * expected[i];
      errors += error * error;
    }
  }
  return energy > 0 ? errors / energy : 0;
}

// Whether the model's state makes a tiny change to `inputs` grow and grow.
bool IsUnstable(Executor& runner, std::vector<float> inputs, size_t input_size,
                const std::vector<float>& expected) {
  constexpr float kNudge = 0x1p-16F;  // About -100 dB.
  constexpr double kLeastNoise = 3e-9;
  constexpr double kLeastGrowth = 10;
  constexpr size_t kFirstSteps = 8;
  const size_t steps = inputs.size() / input_size;
  if (steps < 4 * kFirstSteps) return false;
  std::minstd_rand random;
  for (float& value : inputs) value *= 1 + Uniform(random, -kNudge, kNudge);
  const std::vector<float> nudged = Play(runner, inputs, input_size);
  const auto noise_until = [&](size_t end) {
    const size_t size = runner.output_size();
    return NoiseIn(end, {0, static_cast<int>(size)}, size, expected, nudged);
  };
  return noise_until(steps) >
         std::max(kLeastNoise, kLeastGrowth * noise_until(kFirstSteps));
}

// The same model, with its 16-bit floats stored as float32, which the scalar
// kernels multiply many times as fast.
Graph WithoutHalves(Graph graph) {
  for (Node& node : graph.nodes) {
    auto* layer = LayerOf(node);
    if (layer == nullptr) continue;
    BlockCsr& weights = layer->matrix.weights;
    if (IsInteger(weights.type) || weights.type == ElementType::kFloat32)
      continue;
    std::vector<float> floats(weights.values.size() / SizeOf(weights.type));
    ToFloats({weights.type}, weights.values.data(), floats.size(),
             floats.data());
    weights.type = ElementType::kFloat32;
    weights.values.resize(floats.size() * sizeof(float));
    FromFloats(floats.data(), floats.size(), {weights.type},
               weights.values.data());
  }
  return graph;
}

}  // namespace

absl::StatusOr<Trial> Trial::Create(const Graph& exact,
                                    absl::Span<const float> samples) {
  SM_ASSIGN_OR_RETURN(const auto runner, NewReproducibleRunner(exact));
  const size_t input_size = TotalSize(exact, exact.inputs);
  Trial trial;
  for (Signal& signal : MakeTestSignals(exact)) {
    std::vector<float>& inputs = signal.inputs;
    std::vector<float> expected = Play(*runner, inputs, input_size);
    // A model that was made for magnitudes may break down on negative inputs.
    if (*std::min_element(inputs.begin(), inputs.end()) < 0 &&
        (expected.empty() ||
         (!exact.states.empty() &&
          IsUnstable(*runner, inputs, input_size, expected)))) {
      for (float& value : inputs) value = std::abs(value);
      expected = Play(*runner, inputs, input_size);
    }
    trial.Add(std::move(signal), std::move(expected));
  }
  if (samples.empty()) return trial;
  Signal given{"your inputs", {samples.begin(), samples.end()}};
  trial.Add(given, Play(*runner, given.inputs, input_size));
  given.name += " made 40 dB quieter";
  for (float& value : given.inputs) value /= 100;
  trial.Add(given, Play(*runner, given.inputs, input_size));
  return trial;
}

void Trial::Add(Signal signal, std::vector<float> expected) {
  if (!expected.empty())
    cases_.push_back({std::move(signal), std::move(expected)});
}

absl::StatusOr<std::vector<Finding>> Trial::Run(Graph approximate) const {
  const Graph graph = WithoutHalves(std::move(approximate));
  SM_ASSIGN_OR_RETURN(const auto runner, NewReproducibleRunner(graph));
  const size_t input_size = TotalSize(graph, graph.inputs);
  const std::vector<PortInfo> outputs = InfoOf(graph, graph.outputs);
  std::vector<Finding> findings;
  for (const auto& [signal, expected] : cases_) {
    const std::vector<float> actual = Play(*runner, signal.inputs, input_size);
    const size_t steps = signal.inputs.size() / input_size;
    const size_t stride = runner->output_size();
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Range part = {outputs[i].offset,
                          outputs[i].offset + outputs[i].size};
      double noise = NoiseIn(steps, part, stride, expected, actual);
      if (signal.is_sound && MayBeWaveform(graph, graph.outputs[i]))
        noise = std::max(noise,
                         NoiseInChanges(steps, part, stride, expected, actual));
      findings.push_back({noise, outputs[i].name, signal.name});
    }
  }
  return findings;
}

Trial Trial::Above(double noise, const std::vector<Finding>& findings) const {
  Trial part;
  for (const Case& one : cases_) {
    const auto fails = [&](const Finding& finding) {
      return finding.noise > noise && finding.signal == one.signal.name;
    };
    if (std::any_of(findings.begin(), findings.end(), fails))
      part.cases_.push_back(one);
  }
  return part;
}

size_t PlaceOfWorst(const std::vector<Finding>& findings) {
  const auto is_quieter = [](const Finding& a, const Finding& b) {
    return a.noise < b.noise;
  };
  return std::max_element(findings.begin(), findings.end(), is_quieter) -
         findings.begin();
}

}  // namespace sparse_matmul::internal
