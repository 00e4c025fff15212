#include "tools/cli/run.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "layers/errors.h"
#include "layers/limits.h"
#include "layers/status_macros.h"
#include "sparse_matmul/isa.h"
#include "sparse_matmul/model.h"
#include "tools/files/write_file.h"
#include "tools/import/array.h"
#include "tools/import/npy.h"

namespace sparse_matmul::internal {
namespace {

// The number of steps in `input`, if `model` can run on it.
absl::StatusOr<int64_t> CountSteps(const Array& input, const Model& model) {
  if (input.shape.size() != 1 && input.shape.size() != 2) {
    return Invalid(
        "input must be [steps, values] or [values], but the shape is ",
        Bracketed(input.shape));
  }
  const size_t width = model.input_size();
  if (input.shape.back() != model.input_size()) {
    return Invalid("the shape ", Bracketed(input.shape), " gives ",
                   input.shape.back(), " values a step, but the model takes ",
                   width);
  }
  for (size_t i = 0; i < input.values.size(); ++i) {
    if (!std::isfinite(input.values[i])) {
      return Invalid("step ", i / width, ": value ", i % width, " is ",
                     NonFiniteName(input.values[i]));
    }
  }
  const int64_t steps = input.shape.size() == 1 ? 1 : input.shape[0];
  if (steps * model.output_size() * int64_t{sizeof(float)} > kMaxArrayBytes) {
    return Invalid(steps, " steps of ", model.output_size(),
                   " outputs are too many: the limit is ", kMaxArrayBytes,
                   " bytes");
  }
  return steps;
}

absl::StatusOr<Array> RunSteps(const Model& model, const Array& input,
                               Stream& stream) {
  SM_ASSIGN_OR_RETURN(const int64_t steps, CountSteps(input, model));
  const size_t in = model.input_size();
  const size_t out = model.output_size();
  Array output{{steps, model.output_size()}, std::vector<float>(steps * out)};
  for (int64_t step = 0; step < steps; ++step) {
    // With sizes and inputs checked, overflow is the only way to fail.
    if (stream.Step({&input.values[step * in], in},
                    {&output.values[step * out], out}) != StepResult::kOk) {
      return Invalid("step ", step, ": the output overflows float32");
    }
  }
  return output;
}

}  // namespace

absl::Status Run(const RunOptions& options) {
  SM_RETURN_IF_ERROR(ActiveIsa().status());
  SM_RETURN_IF_ERROR(
      CheckNotAnInput(options.output, {options.model, options.input}));
  SM_ASSIGN_OR_RETURN(const Model model, Model::Load(options.model));
  SM_ASSIGN_OR_RETURN(const Array input, ReadNpy(options.input));
  SM_ASSIGN_OR_RETURN(Stream stream, model.NewStream(options.threads));
  SM_ASSIGN_OR_RETURN(const Array output,
                      InContext(options.input, RunSteps(model, input, stream)));
  return WriteFile(options.output, SerializeNpy(output));
}

}  // namespace sparse_matmul::internal
