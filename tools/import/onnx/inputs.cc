#include "tools/import/onnx/inputs.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "layers/limits.h"
#include "platform/errors.h"
#include "platform/status_macros.h"

namespace sparse_matmul::internal::onnx_import {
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

absl::Status CheckOptions(const FileGraph& graph, const OnnxOptions& options) {
  std::vector<std::string> all;
  std::vector<std::string> unbound;
  std::vector<std::string> variable;
  for (const FileInput& input : graph.inputs) {
    const bool set = Find(options.constants, input.name) != nullptr;
    const bool stored = graph.initializers.count(input.name) != 0;
    all.push_back(input.name);
    if (set || !stored) unbound.push_back(input.name);
    if (!set && !stored) variable.push_back(input.name);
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
  return CheckNames("--state", "output", fed_back, graph.outputs);
}

absl::StatusOr<StepInput> SettleShape(const FileInput& input,
                                      const Shape* given) {
  if (!input.axes) {
    if (given != nullptr) return StepInput{input.name, *given, {}};
    return Invalid("the file gives no shape, so give one with --shape");
  }
  const std::vector<FileAxis>& axes = *input.axes;
  if (given != nullptr && given->size() != axes.size()) {
    return Invalid("it has ", axes.size(), " axes, but --shape gives ",
                   ShapeName(*given));
  }
  StepInput settled{input.name, {}, {}};
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t size =
        given != nullptr ? (*given)[i] : axes[i].size.value_or(1);
    if (axes[i].size.value_or(size) != size) {
      return Invalid("the file fixes axis ", i, " at ", *axes[i].size,
                     ", but --shape gives ", size);
    }
    settled.shape.push_back(size);
    if (axes[i].size) continue;
    const OpenAxis open{static_cast<int>(i), axes[i].name, given != nullptr};
    if (size == 1) {
      settled.open_axes.push_back(open);
    } else if (IsNamedLikeTime(open)) {
      settled.has_fixed_time = true;
    }
  }
  return settled;
}

absl::StatusOr<Tensor> MakeConstant(NumberKind kind, const Shape& shape,
                                    const std::vector<double>& numbers) {
  Elements elements(Count(shape));
  if (numbers.size() != 1 && numbers.size() != elements.size()) {
    return Invalid("it has shape ", ShapeName(shape), ", but --set gives ",
                   numbers.size(), " numbers");
  }
  for (size_t i = 0; i < elements.size(); ++i) {
    const double number = numbers[i % numbers.size()];
    if (kind != NumberKind::kFloat && number != std::trunc(number)) {
      return Invalid("it holds integers, but --set gives ", number);
    }
    elements[i] = Element::Number(number);
  }
  Tensor tensor(shape, std::move(elements));
  tensor.integral = kind != NumberKind::kFloat;
  return tensor;
}

absl::Status Settle(const FileInput& input, const OnnxOptions& options,
                    Inputs& inputs) {
  const std::vector<double>* numbers = Find(options.constants, input.name);
  if (numbers == nullptr && input.kind != NumberKind::kFloat) {
    inputs.refusals.push_back(absl::StrCat(
        Describe("input", input.name),
        ": it does not hold floats, so bind it to a constant with --set"));
    return absl::OkStatus();
  }
  SM_ASSIGN_OR_RETURN(StepInput settled,
                      SettleShape(input, Find(options.shapes, input.name)));
  SM_RETURN_IF_ERROR(CheckShape(settled.shape, kMaxDimension));
  if (numbers != nullptr) {
    SM_ASSIGN_OR_RETURN(inputs.constants[input.name],
                        MakeConstant(input.kind, settled.shape, *numbers));
    return absl::OkStatus();
  }
  if (Count(settled.shape) == 0) return Invalid("it is empty");
  inputs.variables.push_back(std::move(settled));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Inputs> SettleInputs(const FileGraph& graph,
                                    const OnnxOptions& options) {
  SM_RETURN_IF_ERROR(CheckOptions(graph, options));
  Inputs inputs;
  for (const FileInput& input : graph.inputs) {
    // Older exporters list weights among the inputs.
    if (graph.initializers.count(input.name) != 0 &&
        Find(options.constants, input.name) == nullptr) {
      continue;
    }
    SM_RETURN_IF_ERROR(InContext(Describe("input", input.name),
                                 Settle(input, options, inputs)));
  }
  int64_t values = 0;
  for (const StepInput& input : inputs.variables) values += Count(input.shape);
  if (values > kMaxModelValues) {
    return Invalid("its inputs hold more than ", kMaxModelValues, " values");
  }
  return inputs;
}

std::optional<int> MatchingAxis(const StepInput& input, const StepInput& leader,
                                const OpenAxis& axis) {
  if (&input == &leader) return axis.axis;
  for (const OpenAxis& open : input.open_axes) {
    if (!open.name.empty() && open.name == axis.name) return open.axis;
  }
  // Some exporters give every axis its own name, or none.
  const bool alike =
      input.shape.size() == leader.shape.size() &&
      std::equal(input.open_axes.begin(), input.open_axes.end(),
                 leader.open_axes.begin(), leader.open_axes.end(),
                 [](const OpenAxis& a, const OpenAxis& b) {
                   return a.axis == b.axis &&
                          (a.name == b.name || !IsNamedLikeBatch(a));
                 });
  return alike ? std::optional(axis.axis) : std::nullopt;
}

bool IsNamedLikeBatch(const OpenAxis& axis) {
  return absl::StrContains(absl::AsciiStrToLower(axis.name), "batch");
}

bool IsNamedLikeTime(const OpenAxis& axis) {
  const std::string name = absl::AsciiStrToLower(axis.name);
  for (const char* word : {"time", "seq", "frame", "step", "len"}) {
    if (absl::StrContains(name, word)) return true;
  }
  return name == "t";
}

}  // namespace sparse_matmul::internal::onnx_import
