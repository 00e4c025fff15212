#include "tools/import/front/keep_outputs.h"

#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "tools/import/front/state/state_names.h"
#include "tools/import/front/time/find_time_axis.h"

namespace sparse_matmul::internal::importer {
namespace {

// Each takes an evaluation of the model. Any further outputs stay, and so have
// to be convertible.
constexpr int kMostTried = 16;

bool IsSaidToBeState(const SourceModel& source, const PortOptions& options,
                     const std::string& output) {
  const PortName name(output);
  return name.recurs() || source.hints.final_states.count(output) != 0 ||
         absl::c_any_of(
             options.states,
             [&](const auto& pair) { return pair.second == output; }) ||
         absl::c_any_of(source.inputs, [&](const SourceInput& input) {
           return CompareNames(PortName(input.name), name) != NameMatch::kNone;
         });
}

// Whether `output` converts, and has the size of an input. An unnamed state
// that does not convert leaves its input as data, which the report says.
bool MayBeState(const SourceModel& source, std::vector<std::string> kept,
                const std::string& output, const Inputs& inputs) {
  kept.push_back(output);
  const auto model = FindTimeAxis(source.with_outputs(kept), inputs);
  return model.ok() && absl::c_any_of(model->inputs, [&](const PortShape& x) {
           return Count(x.shape) == Count(model->outputs.back().shape);
         });
}

}  // namespace

SourceModel WithKeptOutputs(const SourceModel& source, const Inputs& inputs,
                            const PortOptions& options) {
  const std::vector<std::string>& kept = options.kept_outputs;
  if (kept.empty()) return source;
  // One input at least is data.
  const bool may_have_state = inputs.variables.size() > 1;
  std::vector<std::string> outputs;
  int tried = 0;
  for (const std::string& output : source.outputs) {
    if (absl::c_linear_search(kept, output) ||
        (may_have_state &&
         (IsSaidToBeState(source, options, output) || ++tried > kMostTried ||
          MayBeState(source, kept, output, inputs)))) {
      outputs.push_back(output);
    }
  }
  return source.with_outputs(outputs);
}

}  // namespace sparse_matmul::internal::importer
