#include "tools/import/front/convert_source.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/inputs.h"
#include "tools/import/front/keep_outputs.h"
#include "tools/import/front/passes/passes.h"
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

}  // namespace

absl::StatusOr<ConvertedModel> ConvertSource(const SourceModel& given,
                                             const PortOptions& options) {
  const PortOptions whole = WithWholeNames(given, options);
  SM_ASSIGN_OR_RETURN(const Inputs inputs, ResolveInputs(given, whole));
  const SourceModel source = WithKeptOutputs(given, inputs, whole);
  if (std::max(inputs.variables.size(), source.outputs.size()) >
      kMaxImportPorts) {
    return Invalid("it has more than ", kMaxImportPorts, " inputs or outputs");
  }
  SM_ASSIGN_OR_RETURN(Translation model, FindTimeAxis(source, inputs));
  model.given_states = whole.states;
  model.kept_outputs = whole.kept_outputs;
  model.hints = source.hints;
  SM_RETURN_IF_ERROR(RunPasses(model));
  return ConvertedModel{std::move(model.graph), std::move(model.notes)};
}

}  // namespace sparse_matmul::internal::importer
