#include "tools/import/onnx/operators.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/onnx/exact_arithmetic.h"
#include "tools/import/onnx/time_axis.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

const std::map<std::string, Operator>& AllOperators() {
  static const auto* const kOperators = [] {
    auto* operators = new std::map<std::string, Operator>;
    for (const auto family :
         {ConstantOperators, ControlFlowOperators, ConvolutionOperators,
          ElementwiseOperators, IndexingOperators, LogicOperators,
          ProductOperators, RecurrentOperators, ReductionOperators,
          ReshapingOperators, ResizeOperators,
          TransposedConvolutionOperators}) {
      for (const Operator& entry : family()) (*operators)[entry.type] = entry;
    }
    return operators;
  }();
  return *kOperators;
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
              "activations approximate auto_pad coordinate_transformation_mode "
              "direction equation keep_aspect_ratio_policy mode nearest_mode "
              "reduction round_mode");
  return !attribute.graph && !attribute.tensor &&
         (is_text ? attribute.numbers.empty() : attribute.strings.empty());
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

}  // namespace

absl::StatusOr<const Operator*> FindOperator(const FileNode& node,
                                             const KnownInputs& inputs) {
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
  if (IsExactArithmetic(call)) return RunExactArithmetic(call);
  SM_RETURN_IF_ERROR(CheckLengths(op, call));
  SM_RETURN_IF_ERROR(op.run(call));
  for (Tensor& y : call.outputs) {
    if (!y.is_constant() && AnyLength(y.elements())) return UsesLength();
    if ((op.flags & Operator::kSetsType) != 0) continue;
    y.integral = call.input(0).integral;
    y.integer_type = call.input(0).integer_type;
  }
  const bool moves = (op.flags & Operator::kTakesLengths) != 0;
  return moves ? absl::OkStatus() : SettleIntegers(call);
}

}  // namespace sparse_matmul::internal::onnx_import
