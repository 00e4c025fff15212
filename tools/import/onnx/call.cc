#include "tools/import/onnx/call.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/onnx/time_axis.h"

namespace sparse_matmul::internal::onnx_import {

void AddRefusal(Findings& findings, const std::string& what,
                const absl::Status& cause) {
  findings.mixes_steps = findings.mixes_steps || IsMixesSteps(cause);
  findings.loses_time = findings.loses_time || IsLosesTime(cause);
  findings.needs_one_frame = findings.needs_one_frame || IsNeedsOneFrame(cause);
  findings.refusals.push_back(absl::StrCat(what, ": ", cause.message()));
}

absl::Status Call::RequireConstant(size_t i) const {
  if (!has(i) || input(i).is_constant()) return absl::OkStatus();
  return Invalid("its ", Describe("input", node.inputs[i]),
                 " must be a constant, but depends on the model's inputs");
}

absl::StatusOr<Elements> Call::List(const std::string& attribute,
                                    size_t i) const {
  SM_RETURN_IF_ERROR(RequireConstant(i));
  if (has(i)) {
    if (input(i).time)
      return LosesTime("its settings vary along the time axis");
    return input(i).elements();
  }
  const Attribute& given = node.Get(attribute);
  Elements list;
  for (const int64_t x : given.integers) list.push_back(Element::Integer(x));
  if (!list.empty()) return list;
  for (const double x : given.numbers) list.push_back(Element::Number(x));
  return list;
}

absl::StatusOr<std::vector<int64_t>> Call::Integers(
    const std::string& attribute, size_t i) const {
  SM_ASSIGN_OR_RETURN(const Elements list, List(attribute, i));
  if (AnyLength(list)) return UsesLength();
  std::vector<int64_t> integers;
  integers.reserve(list.size());
  for (const Element element : list) integers.push_back(element.integer());
  return integers;
}

absl::StatusOr<double> Call::Number(const std::string& attribute, size_t i,
                                    double otherwise) const {
  SM_ASSIGN_OR_RETURN(const Elements list, List(attribute, i));
  if (AnyLength(list)) return UsesLength();
  if (list.size() > 1) return Invalid("its ", attribute, " must be one number");
  return list.empty() ? otherwise : list.front().number();
}

absl::Status Call::CheckSize(const Shape& shape) const {
  int64_t given = 0;
  for (const Tensor* tensor : inputs) {
    if (tensor != nullptr) given += tensor->size();
  }
  return CheckShape(shape, std::clamp(given, kMaxOnnxTensor, kMaxDenseWeights));
}

void Call::Note(const std::string& text) const {
  findings.notes.push_back(absl::StrCat(DescribeNode(node), " ", text));
}

absl::Status Call::Yield(Tensor output) {
  outputs.push_back(std::move(output));
  return absl::OkStatus();
}

std::string DescribeNode(const FileNode& node) {
  return Describe(absl::Utf8SafeCEscape(node.type) + " node", node.name);
}

}  // namespace sparse_matmul::internal::onnx_import
