#include "tools/compress/varied_trial.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/types/span.h"
#include "layers/model/port_info.h"
#include "layers/model/run/runner.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

// A variation may silence an output, and nothing keeps an SNR against silence.
// So an output counts as at most 40 dB quieter than it is on the real data.
constexpr double kQuietest = 1e-4;

// From the initial state. Returns whether every step was finite.
bool Play(Executor& runner, const Signal& signal, std::vector<float>& outputs) {
  (void)runner.Reset(0);
  return runner.Run(signal.inputs, absl::MakeSpan(outputs)) == StepResult::kOk;
}

// Of one output, among `values` that have `stride` for each step.
double EnergyOf(const PortInfo& port, const std::vector<float>& values,
                size_t stride) {
  double energy = 0;
  for (size_t first = port.offset; first < values.size(); first += stride) {
    for (const double value : absl::MakeSpan(&values[first], port.size))
      energy += value * value;
  }
  return energy;
}

}  // namespace

absl::StatusOr<VariedTrial> VariedTrial::Create(
    const Graph& exact, std::vector<Signal> signals,
    const std::vector<double>& powers, Progress& progress) {
  SM_ASSIGN_OR_RETURN(const auto runner, NewReproducibleRunner(exact));
  const size_t stride = runner->output_size();
  VariedTrial trial;
  trial.outputs_ = InfoOf(exact, exact.outputs);
  for (Signal& signal : signals) {
    const size_t steps = signal.inputs.size() / TotalSize(exact, exact.inputs);
    Case one{std::move(signal), std::vector<float>(steps * stride), {}};
    const bool finite = Play(*runner, one.signal, one.expected);
    SM_RETURN_IF_ERROR(progress.Advance(steps));
    if (!finite) continue;
    for (size_t port = 0; port < powers.size(); ++port) {
      one.energies.push_back(
          std::max(EnergyOf(trial.outputs_[port], one.expected, stride),
                   kQuietest * powers[port] * steps));
    }
    trial.cases_.push_back(std::move(one));
  }
  return trial;
}

Finding VariedTrial::Worst(Executor& runner, double enough) const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Finding worst;
  for (const auto& [signal, expected, energies] : cases_) {
    std::vector<float> errors(expected.size());
    if (!Play(runner, signal, errors))
      return {kInfinity, outputs_[0].name, signal.name};
    for (size_t i = 0; i < errors.size(); ++i) errors[i] -= expected[i];
    for (size_t port = 0; port < outputs_.size(); ++port) {
      const double error =
          EnergyOf(outputs_[port], errors, runner.output_size());
      if (error <= worst.noise * energies[port]) continue;
      worst = {energies[port] > 0 ? error / energies[port] : kInfinity,
               outputs_[port].name, signal.name};
      if (worst.noise == kInfinity) return worst;
    }
    if (worst.noise > enough) break;
  }
  return worst;
}

}  // namespace sparse_matmul::internal
