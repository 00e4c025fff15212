#include "tools/import/front/state/default_states.h"

#include <set>

#include "absl/algorithm/container.h"
#include "layers/limits.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/inputs.h"
#include "tools/import/front/keep_outputs.h"
#include "tools/import/front/state/state_names.h"
#include "tools/import/front/state/state_pairs.h"
#include "tools/import/front/time/find_time_axis.h"

namespace sparse_matmul::internal::importer {
namespace {

bool MayBeState(const SourceModel& source, const SourceInput& input,
                const PortOptions& options, const Translation& frozen) {
  const auto is_it = [&](const auto& pair) { return pair.first == input.name; };
  if (input.default_value == nullptr || !input.holds_floats ||
      absl::c_any_of(options.states, is_it) ||
      absl::c_any_of(options.constants, is_it) ||
      absl::c_any_of(frozen.graph.inputs, [&](const Port& port) {
        return port.name == input.name;
      })) {
    return false;
  }
  const Tensor& value = *input.default_value;
  const PortName name(input.name);
  return !name.is_parameter &&
         absl::c_any_of(frozen.outputs,
                        [&](const PortShape& output) {
                          return Count(output.shape) == value.size();
                        }) &&
         (!source.hints.lists_weights_as_inputs || name.recurs() ||
          name.is_often_state || value.elements() == Elements(value.size()));
}

}  // namespace

absl::StatusOr<std::vector<std::pair<std::string, std::string>>>
FindDefaultStates(const SourceModel& source, const PortOptions& options,
                  const Translation& frozen) {
  std::vector<std::pair<std::string, std::string>> found;
  SourceModel thawed = source;
  std::set<std::string> suspects;
  for (SourceInput& input : thawed.inputs) {
    if (!MayBeState(source, input, options, frozen)) continue;
    input.default_value = nullptr;
    suspects.insert(input.name);
  }
  if (suspects.empty()) return found;
  const absl::StatusOr<Inputs> inputs = ResolveInputs(thawed, options);
  if (!inputs.ok() || inputs->variables.size() > kMaxImportPorts) return found;
  // If this fails, a layer needs one of them to be constant.
  absl::StatusOr<Translation> model =
      FindTimeAxis(WithKeptOutputs(thawed, *inputs, options), *inputs);
  if (!model.ok()) return found;
  model->given_states = options.states;
  model->hints = source.hints;
  SM_ASSIGN_OR_RETURN(const auto pairs, FindStatePairs(*model));
  for (const StatePair& pair : pairs) {
    const std::string& input = model->graph.inputs[pair.input].name;
    if (suspects.count(input) != 0)
      found.emplace_back(input, model->graph.outputs[pair.output].name);
  }
  return found;
}

}  // namespace sparse_matmul::internal::importer
