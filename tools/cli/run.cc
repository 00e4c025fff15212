#include "tools/cli/run.h"

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "layers/errors.h"
#include "layers/limits.h"
#include "layers/status_macros.h"
#include "sparse_matmul/isa.h"
#include "sparse_matmul/model.h"
#include "tools/cli/sequence_files.h"
#include "tools/files/write_file.h"
#include "tools/import/array.h"

namespace sparse_matmul::internal {
namespace {

absl::StatusOr<Array> RunSteps(const Model& model, const Array& input,
                               Stream& stream) {
  const int64_t steps = input.shape[0];
  if (steps * model.output_size() * int64_t{sizeof(float)} > kMaxArrayBytes) {
    return Invalid(steps, " steps of ", model.output_size(),
                   " outputs are too many: the limit is ", kMaxArrayBytes,
                   " bytes");
  }
  const size_t in = model.input_size();
  const size_t out = model.output_size();
  Array output{{steps, model.output_size()}, std::vector<float>(steps * out)};
  for (int64_t step = 0; step < steps; ++step) {
    // With sizes and inputs checked, this is the only way to fail.
    if (stream.Step({&input.values[step * in], in},
                    {&output.values[step * out], out}) != StepResult::kOk) {
      return Invalid("step ", step, ": the output overflows float32 or is NaN");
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
  SM_ASSIGN_OR_RETURN(const Array input, ReadSequence(options.input, model));
  SM_ASSIGN_OR_RETURN(Stream stream, model.NewStream(options.stream));
  SM_ASSIGN_OR_RETURN(const Array output,
                      InContext(options.input, RunSteps(model, input, stream)));
  return WriteSequence(options.output, model, output);
}

}  // namespace sparse_matmul::internal
