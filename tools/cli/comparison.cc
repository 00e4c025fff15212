#include "tools/cli/comparison.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <limits>
#include <vector>

#include "layers/model/run/runner.h"
#include "numerics/platform/platform.h"
#include "numerics/platform/status_macros.h"
#include "tools/cli/step_timer.h"
#include "tools/cli/stream_timing.h"

namespace sparse_matmul::internal {
namespace {

double TimeRound(Executor& runner, absl::Span<const float> input) {
  std::vector<float> output(runner.output_size());
  (void)runner.Reset(0);
  return TimeSteps([&] { (void)runner.Step(input, absl::MakeSpan(output)); },
                   Now, std::chrono::milliseconds(3))
      .min_us;
}

}  // namespace

std::optional<Accuracy> MeasureAccuracy(const Graph& original,
                                        const CompressedModel& converted) {
  if (!converted.lossy_as_asked)
    return Accuracy{converted.rounding.value_or(Finding()), std::nullopt};
  const absl::StatusOr<Trial> trial = Trial::Create(original);
  if (!trial.ok()) return std::nullopt;
  const auto findings = trial->Run(converted.graph);
  if (!findings.ok() || findings->empty()) return std::nullopt;
  const std::vector<Finding> first(
      findings->begin(),
      findings->begin() + static_cast<ptrdiff_t>(original.outputs.size()));
  return Accuracy{(*findings)[PlaceOfWorst(*findings)],
                  first[PlaceOfWorst(first)]};
}

absl::StatusOr<Speeds> MeasureSpeeds(const Graph& original,
                                     const Graph& converted,
                                     absl::Span<const float> inputs) {
  SM_ASSIGN_OR_RETURN(const auto before, NewRunner(original));
  SM_ASSIGN_OR_RETURN(const auto after, NewRunner(converted));
  const size_t input_size = TotalSize(original, original.inputs);
  constexpr double kNever = std::numeric_limits<double>::infinity();
  Speeds result{kNever, kNever};
  const std::vector<float> noise = RandomValues(input_size);
  if (inputs.empty()) inputs = noise;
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
