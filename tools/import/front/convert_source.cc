#include "tools/import/front/convert_source.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/inputs.h"
#include "tools/import/front/keep_outputs.h"
#include "tools/import/front/passes/passes.h"
#include "tools/import/front/state/default_states.h"
#include "tools/import/front/state/state_names.h"
#include "tools/import/front/time/find_time_axis.h"
#include "tools/import/front/translation.h"

namespace sparse_matmul::internal::importer {
namespace {

// A flag is cut at its last "=", but an output's name may hold one too.
PortOptions WithWholeNames(const SourceModel& source, PortOptions options) {
  for (auto& [input, output] : options.states) {
    const std::string text = absl::StrCat(input, "=", output);
    for (const SourceInput& port : source.inputs) {
      absl::string_view rest = text;
      if (absl::ConsumePrefix(&rest, port.name + "=") &&
          absl::c_linear_search(source.outputs, rest)) {
        input = port.name;
        output = std::string(rest);
        break;
      }
    }
  }
  return options;
}

// A lone integer that a layer needs as a constant may be a sample rate.
absl::Status WithAdviceOnSettings(const absl::Status& status,
                                  const Inputs& inputs) {
  if (!absl::StrContains(status.message(), "must be a constant")) return status;
  std::string message(status.message());
  for (const StepInput& input : inputs.variables) {
    if (input.integer_type && input.shape.empty() &&
        !PortName(input.name).recurs()) {
      absl::StrAppend(&message, "\n  If ", Describe("input", input.name),
                      " is a setting that never changes, give it with --set");
    }
  }
  return {status.code(), message};
}

absl::StatusOr<Translation> Translate(const SourceModel& source,
                                      const PortOptions& options) {
  SM_ASSIGN_OR_RETURN(const Inputs inputs, ResolveInputs(source, options));
  if (std::max(inputs.variables.size(), source.outputs.size()) >
      kMaxImportPorts) {
    return Invalid("it has more than ", kMaxImportPorts, " inputs or outputs");
  }
  absl::StatusOr<Translation> model =
      FindTimeAxis(WithKeptOutputs(source, inputs, options), inputs);
  if (!model.ok()) return WithAdviceOnSettings(model.status(), inputs);
  model->given_states = options.states;
  model->kept_outputs = options.kept_outputs;
  model->hints = source.hints;
  return model;
}

}  // namespace

absl::StatusOr<ConvertedModel> ConvertSource(const SourceModel& source,
                                             const PortOptions& options) {
  PortOptions whole = WithWholeNames(source, options);
  SM_ASSIGN_OR_RETURN(Translation model, Translate(source, whole));
  SM_ASSIGN_OR_RETURN(const auto more, FindDefaultStates(source, whole, model));
  if (!more.empty()) {
    whole.states.insert(whole.states.end(), more.begin(), more.end());
    SM_ASSIGN_OR_RETURN(model, Translate(source, whole));
  }
  PortShapes shapes;
  for (size_t i = 0; i < model.inputs.size(); ++i)
    shapes.inputs[model.graph.inputs[i].name] = model.inputs[i].shape;
  for (size_t i = 0; i < model.outputs.size(); ++i)
    shapes.outputs[model.graph.outputs[i].name] = model.outputs[i].shape;
  SM_RETURN_IF_ERROR(RunPasses(model));
  return ConvertedModel{std::move(model.graph), std::move(model.notes),
                        std::move(shapes)};
}

}  // namespace sparse_matmul::internal::importer
