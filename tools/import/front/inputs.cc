#include "tools/import/front/inputs.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/state/state_names.h"
#include "tools/import/front/time/length.h"
#include "tools/import/front/traced_batch.h"

namespace sparse_matmul::internal::importer {
namespace {

// Requires that an option names each of `given` once, and only `known` ones.
absl::Status CheckNames(const char* option, const char* kind,
                        const std::vector<std::string>& given,
                        const std::vector<std::string>& known) {
  std::set<std::string> seen;
  for (const std::string& name : given) {
    if (!seen.insert(name).second) {
      return Invalid(option, " names ", Describe(kind, name), " twice");
    }
    if (std::count(known.begin(), known.end(), name) != 0) continue;
    const auto quote = [](std::string* out, const std::string& each) {
      absl::StrAppend(out, Describe("", each));
    };
    return Invalid(option, " names ", Describe(kind, name),
                   ", but the choices are", absl::StrJoin(known, ",", quote));
  }
  return absl::OkStatus();
}

template <typename Pairs>
std::vector<std::string> Names(const Pairs& pairs) {
  std::vector<std::string> names;
  names.reserve(pairs.size());
  for (const auto& pair : pairs) names.push_back(pair.first);
  return names;
}

template <typename Value>
const Value* Find(const std::vector<std::pair<std::string, Value>>& pairs,
                  const std::string& name) {
  for (const auto& pair : pairs) {
    if (pair.first == name) return &pair.second;
  }
  return nullptr;
}

// Whether an input keeps the value that the file stores for it. Older exporters
// list weights among the inputs, but a state may have such a value too.
bool KeepsDefault(const SourceModel& source, const SourceInput& input,
                  const PortOptions& options) {
  if (input.default_value == nullptr ||
      Find(options.constants, input.name) != nullptr) {
    return false;
  }
  if (!input.holds_floats) return true;
  if (const std::string* feeder = Find(options.states, input.name))
    return feeder->empty();
  const PortName name(input.name);
  return !name.recurs() ||
         absl::c_all_of(source.outputs, [&](const std::string& output) {
           return CompareNames(name, PortName(output)) == NameMatch::kNone;
         });
}

absl::Status CheckOptions(const SourceModel& source,
                          const PortOptions& options) {
  std::vector<std::string> all;
  std::vector<std::string> unbound;
  std::vector<std::string> variable;
  for (const SourceInput& input : source.inputs) {
    const bool set = Find(options.constants, input.name) != nullptr;
    all.push_back(input.name);
    if (KeepsDefault(source, input, options) &&
        Find(options.states, input.name) == nullptr)
      continue;
    unbound.push_back(input.name);
    if (!set) variable.push_back(input.name);
  }
  std::vector<std::string> fed_back;
  for (const auto& [input, output] : options.states) {
    if (!output.empty()) fed_back.push_back(output);
  }
  SM_RETURN_IF_ERROR(
      CheckNames("--set", "input", Names(options.constants), all));
  SM_RETURN_IF_ERROR(
      CheckNames("--shape", "input", Names(options.shapes), unbound));
  SM_RETURN_IF_ERROR(
      CheckNames("--state", "input", Names(options.states), variable));
  SM_RETURN_IF_ERROR(
      CheckNames("--time-axis", "input", Names(options.time_axes), variable));
  SM_RETURN_IF_ERROR(CheckNames("--keep-output", "output", options.kept_outputs,
                                source.outputs));
  return CheckNames("--state", "output", fed_back, source.outputs);
}

absl::StatusOr<StepInput> ResolveShape(const SourceInput& input,
                                       const Shape* given, int64_t& batch) {
  if (!input.axes) {
    if (given != nullptr) return StepInput{input.name, *given, {}};
    return Invalid(
        "the file gives no shape, so give that of one step with --shape");
  }
  const std::vector<SourceAxis>& axes = *input.axes;
  if (given != nullptr && given->size() != axes.size()) {
    return Invalid("it has ", axes.size(), " axes, but --shape gives ",
                   ShapeName(*given));
  }
  StepInput resolved{input.name, {}, {}};
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t size =
        given != nullptr ? (*given)[i] : axes[i].size.value_or(1);
    if (const int64_t fixed = axes[i].size.value_or(size); fixed != size) {
      if (size != 1 || resolved.batch_axis || (batch != 0 && batch != fixed)) {
        return Invalid("the file fixes axis ", i, " at ", fixed,
                       ", but --shape gives ", size,
                       ". It can only set a fixed batch to 1");
      }
      batch = fixed;
      resolved.batch_axis = static_cast<int>(i);
    }
    resolved.shape.push_back(size);
    if (axes[i].size) continue;
    const OpenAxis open{static_cast<int>(i), axes[i].name, given != nullptr};
    if (size == 1) {
      resolved.open_axes.push_back(open);
    } else if (IsNamedLikeTime(open)) {
      resolved.has_fixed_time = true;
    }
  }
  return resolved;
}

// Leaves one frame along the axis that --time-axis names.
absl::Status ChooseTimeAxis(const SourceInput& input, int given,
                            StepInput& resolved, Inputs& inputs) {
  SM_ASSIGN_OR_RETURN(
      const int axis,
      InContext("--time-axis",
                ResolveAxis(given, static_cast<int>(resolved.shape.size()))));
  const int64_t size = resolved.shape[axis];
  if (input.axes && (*input.axes)[axis].size) {
    if (size > kLongestSequence) return Invalid("its time axis is too long");
    if (inputs.traced_length != 0 && inputs.traced_length != size) {
      return Invalid("its time axis has ", size,
                     " frames, but that of an earlier input has ",
                     inputs.traced_length);
    }
    inputs.traced_length = size;
  } else if (size != 1) {
    return Invalid("a step takes one frame of the axis that --time-axis ",
                   "names, but --shape gives ", size);
  }
  resolved.shape[axis] = 1;
  resolved.time_axis = axis;
  return absl::OkStatus();
}

absl::StatusOr<Tensor> MakeConstant(const SourceInput& input,
                                    const Shape& shape,
                                    const std::vector<double>& numbers) {
  const bool integral = !input.holds_floats;
  const IntegerType type = input.integer_type;
  Elements elements(Count(shape));
  if (numbers.size() != 1 && numbers.size() != elements.size()) {
    return Invalid("it has shape ", ShapeName(shape), ", but --set gives ",
                   numbers.size(), " numbers");
  }
  for (size_t i = 0; i < elements.size(); ++i) {
    const double number = numbers[i % numbers.size()];
    elements[i] = Element::Number(number);
    if (!integral) continue;
    if (number != std::trunc(number)) {
      return Invalid("it holds integers, but --set gives ", number);
    }
    if (std::abs(number) >= 0x1p53) {
      return Invalid("--set only takes integers below 2^53 exactly");
    }
    if (type.Wrap(elements[i].exact()) != elements[i]) {
      return Invalid("its type cannot hold the ", number, " that --set gives");
    }
  }
  Tensor tensor(shape, std::move(elements));
  tensor.integral = integral;
  tensor.integer_type = type;
  tensor.from_user = true;
  return tensor;
}

absl::Status ResolveInput(const SourceInput& input, const PortOptions& options,
                          Inputs& inputs) {
  const std::vector<double>* numbers = Find(options.constants, input.name);
  if (numbers == nullptr && (input.is_setting || !input.holds_numbers)) {
    inputs.refusals.push_back(absl::StrCat(
        Describe("input", input.name),
        input.holds_numbers ? ": it only chooses a branch or gives a length. "
                              "If it never changes, give it with --set"
                            : ": it does not hold real numbers"));
    return absl::OkStatus();
  }
  SM_ASSIGN_OR_RETURN(StepInput resolved,
                      ResolveShape(input, Find(options.shapes, input.name),
                                   inputs.traced_batch));
  if (const std::optional<int>* axis = Find(options.time_axes, input.name)) {
    const std::string* feeder = Find(options.states, input.name);
    resolved.stands_alone = !axis->has_value();
    if (axis->has_value() && feeder != nullptr && !feeder->empty()) {
      return Invalid("--state makes it state, which has no --time-axis");
    }
    if (axis->has_value()) {
      SM_RETURN_IF_ERROR(ChooseTimeAxis(input, **axis, resolved, inputs));
    }
  }
  SM_RETURN_IF_ERROR(CheckShape(resolved.shape, kMaxDimension));
  if (resolved.batch_axis) {
    if (resolved.batch_axis == resolved.time_axis) {
      return Invalid("--time-axis leaves one frame, so it needs no --shape");
    }
    SM_RETURN_IF_ERROR(CheckShape({Count(resolved.shape), inputs.traced_batch},
                                  kMaxImportTensor));
  }
  if (numbers != nullptr) {
    SM_ASSIGN_OR_RETURN(Tensor x,
                        MakeConstant(input, resolved.shape, *numbers));
    if (resolved.batch_axis)
      x = AsBatch(x, *resolved.batch_axis, inputs.traced_batch);
    inputs.constants[input.name] = std::move(x);
    return absl::OkStatus();
  }
  if (!input.holds_floats) resolved.integer_type = input.integer_type;
  if (Count(resolved.shape) == 0) return Invalid("it is empty");
  if (const Tensor* stored = input.default_value) {
    if (stored->size() != Count(resolved.shape)) {
      return Invalid("it has shape ", ShapeName(resolved.shape),
                     ", but its default has ", ShapeName(stored->shape));
    }
    resolved.initial = Floats(stored->elements());
  }
  inputs.variables.push_back(std::move(resolved));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Inputs> ResolveInputs(const SourceModel& source,
                                     const PortOptions& options) {
  SM_RETURN_IF_ERROR(CheckOptions(source, options));
  Inputs inputs;
  for (const SourceInput& input : source.inputs) {
    if (KeepsDefault(source, input, options)) continue;
    SM_RETURN_IF_ERROR(InContext(Describe("input", input.name),
                                 ResolveInput(input, options, inputs)));
  }
  int64_t values = 0;
  for (const StepInput& input : inputs.variables) values += Count(input.shape);
  if (values > kMaxModelValues) {
    return Invalid("its inputs hold more than ", kMaxModelValues, " values");
  }
  return inputs;
}

bool IsNamedLikeBatch(const OpenAxis& axis) {
  const std::string name = absl::AsciiStrToLower(axis.name);
  return absl::StrContains(name, "batch") || name == "b" || name == "bs";
}

bool IsNamedLikeTime(const OpenAxis& axis) {
  const std::string name = absl::AsciiStrToLower(axis.name);
  for (const char* word : {"time", "seq", "frame", "step", "len"}) {
    if (absl::StrContains(name, word)) return true;
  }
  return name == "t";
}

}  // namespace sparse_matmul::internal::importer
