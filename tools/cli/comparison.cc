#include "tools/cli/comparison.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <limits>
#include <vector>

#include "platform/platform.h"
#include "platform/status_macros.h"
#include "tools/cli/step_timer.h"
#include "tools/cli/stream_timing.h"
#include "tools/compress/runner.h"
#include "tools/compress/snr.h"

namespace sparse_matmul::internal {
namespace {

// Enough steps for state to matter, and for thousands of outputs if a step has
// few, short of a great many values.
size_t CountSteps(size_t input_size, size_t output_size) {
  const size_t wanted = std::clamp<size_t>(4096 / output_size, 32, 256);
  const size_t most = (size_t{1} << 20) / (input_size + output_size);
  return std::clamp<size_t>(most, 1, wanted);
}

// Leaves in `inputs` the random ones that it used.
std::optional<double> SnrOnNoise(Executor& original, Executor& converted,
                                 size_t input_size,
                                 std::vector<float>& inputs) {
  const size_t steps = CountSteps(input_size, original.output_size());
  inputs = RandomValues(steps * input_size);
  std::vector<float> expected(steps * original.output_size());
  if (original.Run(inputs, absl::MakeSpan(expected)) != StepResult::kOk) {
    for (float& value : inputs) value = std::abs(value);
    (void)original.Reset(0);
    if (original.Run(inputs, absl::MakeSpan(expected)) != StepResult::kOk)
      return std::nullopt;
  }
  std::vector<float> actual(expected.size());
  if (converted.Run(inputs, absl::MakeSpan(actual)) != StepResult::kOk)
    return -std::numeric_limits<double>::infinity();
  double signal = 0;
  double noise = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double value = expected[i];
    signal += value * value;
    noise += (value - actual[i]) * (value - actual[i]);
  }
  return signal > 0 ? std::optional(SnrDb(signal, noise)) : std::nullopt;
}

double TimeRound(Executor& runner, absl::Span<const float> input) {
  std::vector<float> output(runner.output_size());
  (void)runner.Reset(0);
  return TimeSteps([&] { (void)runner.Step(input, absl::MakeSpan(output)); },
                   Now, std::chrono::milliseconds(3))
      .min_us;
}

}  // namespace

absl::StatusOr<Comparison> Compare(const Graph& original,
                                   const Graph& converted,
                                   absl::Span<const float> inputs) {
  SM_ASSIGN_OR_RETURN(const auto before, NewRunner(original));
  SM_ASSIGN_OR_RETURN(const auto after, NewRunner(converted));
  const size_t input_size = TotalSize(original, original.inputs);
  constexpr double kNever = std::numeric_limits<double>::infinity();
  Comparison result{std::nullopt, kNever, kNever};
  std::vector<float> noise;
  if (inputs.empty()) {
    result.snr_db = SnrOnNoise(*before, *after, input_size, noise);
    inputs = noise;
  }
  constexpr int kRounds = 5;
  const absl::Span<const float> input = inputs.last(input_size);
  for (int round = 0; round < kRounds; ++round) {
    result.original_us =
        std::min(result.original_us, TimeRound(*before, input));
    result.converted_us =
        std::min(result.converted_us, TimeRound(*after, input));
  }
  return result;
}

}  // namespace sparse_matmul::internal
