#include "tools/import/onnx/operators.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/exact_arithmetic.h"
#include "tools/import/front/layers/integers.h"
#include "tools/import/front/time/time_axis.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

const std::map<std::string, Operator>& AllOperators() {
  static const auto kOperators = [] {
    std::map<std::string, Operator> operators;
    for (const auto family :
         {ConstantOperators, ControlFlowOperators, ConvolutionOperators,
          ElementwiseOperators, FourierOperators, FusedOperators,
          IndexingOperators, LogicOperators, NormalizationOperators,
          ProductOperators, QuantisedOperators, RecurrentOperators,
          ReductionOperators, ReshapingOperators, ResizeOperators,
          SequenceOperators}) {
      for (const Operator& entry : family()) operators[entry.type] = entry;
    }
    return operators;
  }();
  return kOperators;
}

bool IsAmong(const std::string& word, const char* words) {
  return !word.empty() && !absl::StrContains(word, ' ') &&
         absl::StrContains(absl::StrCat(" ", words, " "),
                           absl::StrCat(" ", word, " "));
}

// ONNX gives an attribute of one name the same type in every operator, but for
// "value", which older opsets' Pad has as a number.
bool HasItsType(const std::string& name, const Attribute& attribute) {
  if (IsAmong(name, "body else_branch then_branch")) {
    return attribute.graph != nullptr;
  }
  if (IsAmong(name, "value sparse_value") && attribute.tensor) return true;
  const bool is_text =
      IsAmong(name,
              "activation activations approximate auto_pad "
              "coordinate_transformation_mode "
              "direction equation keep_aspect_ratio_policy mode nearest_mode "
              "reduction round_mode");
  return !attribute.graph && !attribute.tensor &&
         (is_text ? attribute.numbers.empty() : attribute.strings.empty());
}

std::optional<ExactFunction> FindExactFunction(const FileNode& node) {
  using F = ExactFunction;
  static const std::map<std::string, F> kFunctions = {
      {"Add", F::kAdd},
      {"Sum", F::kAdd},
      {"Sub", F::kSubtract},
      {"Mul", F::kMultiply},
      {"Min", F::kMin},
      {"Max", F::kMax},
      {"Div", F::kDivide},
      {"Mod", F::kModulo},
      {"Pow", F::kPower},
      {"Neg", F::kNegate},
      {"Abs", F::kAbs},
      {"Sign", F::kSign},
      {"Less", F::kLess},
      {"Greater", F::kGreater},
      {"Equal", F::kEqual},
      {"GreaterOrEqual", F::kGreaterOrEqual},
      {"LessOrEqual", F::kLessOrEqual},
      {"Xor", F::kXor},
      {"Not", F::kNot},
      {"And", F::kAnd},
      {"Or", F::kOr},
      {"Where", F::kWhere},
      {"Clip", F::kClip}};
  const auto found = kFunctions.find(node.type);
  // Older opsets give the bounds of a Clip as attributes.
  if (found == kFunctions.end() || node.Has("min") || node.Has("max"))
    return std::nullopt;
  return node.Integer("fmod", 0) != 0 ? F::kRemainder : found->second;
}

// A length may shape a computed tensor, but cannot be one of its numbers.
absl::Status CheckLengths(const Operator& op, const Call& call) {
  const auto has_length = [](const Tensor* x) {
    return x != nullptr && AnyLength(x->elements());
  };
  const bool copes =
      (op.flags & Operator::kTakesLengths) != 0 ||
      (IsAmong(op.type, "ReduceMax ReduceMin ReduceProd ReduceSum") &&
       call.input(0).is_constant());
  if (copes ||
      std::none_of(call.inputs.begin(), call.inputs.end(), has_length)) {
    return absl::OkStatus();
  }
  return UsesLength();
}

absl::Status CheckLists(const Operator& op, const Call& call) {
  if ((op.flags & Operator::kTakesAnyLists) != 0) return absl::OkStatus();
  const size_t first = (op.flags & Operator::kTakesList) != 0 ? 1 : 0;
  for (size_t i = first; i < call.inputs.size(); ++i) {
    if (call.has(i) && call.input(i).items)
      return Invalid("its ", Describe("input", call.node.inputs[i]),
                     " is a list of tensors");
  }
  return absl::OkStatus();
}

// Whether its outputs are unscaled too. Their scale may only be put back.
absl::StatusOr<bool> CheckUnscaled(const Call& call) {
  const std::string& type = call.node.type;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (!call.has(i) || !call.input(i).is_unscaled) continue;
    if (IsAmong(type, "Flatten Identity Reshape Squeeze Transpose Unsqueeze"))
      return true;
    if ((type != "Mul" || !call.input(i).is_constant()) &&
        !IsAmong(type,
                 "ConvInteger DequantizeLinear MatMulInteger Shape "
                 "com.microsoft.MatMulIntegerToFloat")) {
      return Invalid("its ", Describe("input", call.node.inputs[i]),
                     " comes from DynamicQuantizeLinear, which only a product "
                     "may read");
    }
  }
  return false;
}

// For an operator whose result has the type of its input, and which does more
// than move it.
absl::Status CheckComputedIntegers(Call& call) {
  if (call.outputs.empty() || !IsComputedInteger(call.outputs[0]))
    return absl::OkStatus();
  const std::string& type = call.node.type;
  if (IsAmong(type, "Add CumSum Div Mod Mul ReduceSum Sub Sum")) {
    for (const Tensor* x : call.inputs) {
      if (x != nullptr && absl::c_any_of(x->elements(), [](Element each) {
            return each.is_constant() &&
                   std::abs(each.number()) >= kExactIntegers;
          })) {
        return Invalid("its integers are too large to be computed exactly");
      }
    }
  } else if (!IsAmong(type,
                      "Abs Clip Max Min Neg ReduceMax ReduceMin Relu Sign")) {
    return Invalid("it takes integers only if they are constants");
  }
  RequireInRange(call.context.emitter, call.outputs[0]);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> RunAs(const char* type, const Call& call,
                                          const LayerInputs& inputs) {
  FileNode node = call.node;
  node.type = type;
  Call plain{call.context, node, call.opset, inputs, call.run_graph, {}};
  SM_RETURN_IF_ERROR(AllOperators().at(type).run(plain));
  return std::move(plain.outputs);
}

absl::StatusOr<const Operator*> FindOperator(const FileNode& node,
                                             const LayerInputs& inputs) {
  const auto found = AllOperators().find(node.type);
  if (found == AllOperators().end()) {
    return Invalid("the operator is not supported");
  }
  const Operator& entry = found->second;
  std::vector<std::string> faults;
  for (const auto& [name, attribute] : node.attributes) {
    if (!IsAmong(name, entry.attributes)) {
      faults.push_back(Describe("attribute", name) + " is unknown");
    } else if (!HasItsType(name, attribute)) {
      faults.push_back(Describe("attribute", name) + " has the wrong type");
    }
  }
  if (node.inputs.size() > entry.most_inputs) {
    faults.push_back(absl::StrCat("it has ", node.inputs.size(),
                                  " inputs, but takes at most ",
                                  entry.most_inputs));
  }
  // An operator that needs some and takes any number cannot have gaps.
  const bool variadic =
      entry.most_inputs == Operator::kAny && entry.required_inputs > 0;
  const size_t required = variadic && !node.inputs.empty()
                              ? node.inputs.size()
                              : entry.required_inputs;
  for (size_t i = 0; i < required; ++i) {
    if (i >= node.inputs.size() || node.inputs[i].empty()) {
      faults.push_back(absl::StrCat("input ", i, " is missing"));
    }
  }
  if (entry.check != nullptr) {
    const absl::Status status = entry.check(node, inputs);
    if (!status.ok()) faults.emplace_back(status.message());
  }
  if (!faults.empty()) return Invalid(absl::StrJoin(faults, "; "));
  return &entry;
}

absl::Status RunOperator(const Operator& op, Call& call) {
  SM_RETURN_IF_ERROR(CheckLists(op, call));
  SM_ASSIGN_OR_RETURN(const bool unscaled, CheckUnscaled(call));
  if (const std::optional<ExactFunction> function =
          FindExactFunction(call.node);
      function && NeedsExactArithmetic(*function, call.inputs)) {
    return call.Yield(ComputeExactly(call.context, *function, call.inputs));
  }
  SM_RETURN_IF_ERROR(CheckLengths(op, call));
  SM_RETURN_IF_ERROR(op.run(call));
  for (Tensor& y : call.outputs) {
    if (!y.is_constant() && AnyLength(y.elements())) return UsesLength();
    if ((op.flags & Operator::kSetsType) != 0) continue;
    y.is_unscaled = unscaled;
    y.integral = call.input(0).integral;
    y.integer_type = call.input(0).integer_type;
  }
  if ((op.flags & Operator::kTakesLengths) != 0) return absl::OkStatus();
  if ((op.flags & Operator::kSetsType) == 0)
    SM_RETURN_IF_ERROR(CheckComputedIntegers(call));
  const bool sums =
      absl::StartsWith(call.node.type, "Reduce") || call.node.type == "CumSum";
  return RestoreIntegers(call.inputs, /*in_float64=*/sums, call.outputs);
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
