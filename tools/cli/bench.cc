#include "tools/cli/bench.h"

#include <chrono>
#include <ostream>
#include <random>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "absl/types/span.h"
#include "layers/errors.h"
#include "layers/status_macros.h"
#include "nlohmann/json.hpp"
#include "sparse_matmul/isa.h"
#include "sparse_matmul/model.h"
#include "tools/cli/report.h"
#include "tools/cli/step_timer.h"

namespace sparse_matmul::internal {
namespace {

absl::StatusOr<StepTimes> TimeStream(const Model& model, Stream& stream) {
  std::minstd_rand random;
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> input(model.input_size());
  for (float& value : input) value = uniform(random);
  std::vector<float> output(model.output_size());

  StepResult result = StepResult::kOk;
  const StepTimes times = TimeSteps(
      [&] { result = stream.Step(input, absl::MakeSpan(output)); },
      [] { return std::chrono::steady_clock::now().time_since_epoch(); });
  if (result != StepResult::kOk) {
    return Invalid("the output overflows float32 on inputs in [-1, 1]");
  }
  return times;
}

}  // namespace

absl::Status Bench(const BenchOptions& options, std::ostream& out) {
  SM_ASSIGN_OR_RETURN(const std::string isa, ActiveIsa());
  SM_ASSIGN_OR_RETURN(const Model model, Model::Load(options.model));
  SM_ASSIGN_OR_RETURN(Stream stream, model.NewStream(options.threads));
  SM_ASSIGN_OR_RETURN(const StepTimes times,
                      InContext(options.model, TimeStream(model, stream)));
  if (options.json) {
    PrintJson({{"model", options.model},
               {"isa", isa},
               {"threads", stream.threads()},
               {"median_us", times.median_us},
               {"p99_us", times.p99_us},
               {"min_us", times.min_us},
               {"max_us", times.max_us},
               {"samples", times.samples},
               {"steps_per_sample", times.steps_per_sample}},
              out);
    return absl::OkStatus();
  }
  const auto microseconds = [](double us) {
    return absl::StrFormat("%.3f us", us);
  };
  PrintTable({{"median", "p99", "min", "max", "isa", "threads", "samples",
               "steps a sample"},
              {microseconds(times.median_us), microseconds(times.p99_us),
               microseconds(times.min_us), microseconds(times.max_us), isa,
               std::to_string(stream.threads()), std::to_string(times.samples),
               std::to_string(times.steps_per_sample)}},
             out);
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal
