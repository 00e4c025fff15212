#include "tools/cli/stream_timing.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>
#include <vector>

#include "absl/types/span.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/platform.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

// A profile runs for about this long, within these bounds on its steps.
constexpr double kProfileUs = 100'000;
constexpr double kMinProfileSteps = 3;
constexpr double kMaxProfileSteps = 1000;

std::vector<float> ChooseInput(const Model& model, Stream& stream) {
  std::vector<float> input = RandomValues(model.input_size());
  std::vector<float> output(model.output_size());
  if (stream.Step(input, absl::MakeSpan(output)) != StepResult::kOk) {
    for (float& value : input) value = std::abs(value);
  }
  stream.Reset();
  return input;
}

}  // namespace

std::vector<float> RandomValues(size_t count) {
  std::minstd_rand random;
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> values(count);
  for (float& value : values) value = uniform(random);
  return values;
}

absl::StatusOr<StreamTiming> TimeStream(const Model& model,
                                        const StreamOptions& options,
                                        std::chrono::nanoseconds duration,
                                        int steps) {
  if (int64_t{steps} * std::max(model.input_size(), model.output_size()) >
      kMaxModelValues) {
    return Invalid(steps, " steps would hold over ", kMaxModelValues,
                   " values");
  }
  SM_ASSIGN_OR_RETURN(Stream stream, model.NewStream(options));
  StreamTiming timing;
  timing.threads = stream.threads();
  timing.input = ChooseInput(model, stream);
  SM_RETURN_IF_ERROR(stream.device_status());
  std::vector<float> input;
  for (int i = 0; i < steps; ++i)
    input.insert(input.end(), timing.input.begin(), timing.input.end());
  std::vector<float> output(static_cast<size_t>(steps) * model.output_size());
  StepResult result = StepResult::kOk;
  timing.times = TimeSteps(
      [&] {
        if (result == StepResult::kDeviceError) return;
        result = steps == 1 ? stream.Step(input, absl::MakeSpan(output))
                            : stream.Run(input, absl::MakeSpan(output));
      },
      Now, duration);
  StepTimes& times = timing.times;
  for (double* us :
       {&times.min_us, &times.median_us, &times.p99_us, &times.max_us})
    *us /= steps;
  times.steps_per_sample *= steps;
  SM_RETURN_IF_ERROR(stream.device_status());
  timing.finite = result == StepResult::kOk;
  timing.profile_steps = static_cast<int>(std::clamp(
      kProfileUs / timing.times.median_us, kMinProfileSteps, kMaxProfileSteps));
  return timing;
}

}  // namespace sparse_matmul::internal
