#include "tools/import/onnx/call.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/time/time_axis.h"

namespace sparse_matmul::internal::importer::onnx_reader {

absl::Status Call::RequireConstant(size_t i) const {
  if (!has(i) || input(i).is_constant()) return absl::OkStatus();
  return Invalid("its ", Describe("input", node.inputs[i]),
                 " must be a constant, but depends on the model's inputs");
}

absl::Status Call::RequireShape(size_t i, const Shape& shape) const {
  if (!has(i) || (input(i).shape == shape && Count(shape) > 0))
    return absl::OkStatus();
  return Invalid("its ", Describe("input", node.inputs[i]), " has shape ",
                 ShapeName(input(i).shape), " instead of ", ShapeName(shape));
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

absl::Status Call::Yield(absl::StatusOr<Tensor> output) {
  if (!output.ok()) return output.status();
  outputs.push_back(*std::move(output));
  return absl::OkStatus();
}

absl::Status Call::YieldAll(absl::StatusOr<std::vector<Tensor>> more) {
  if (!more.ok()) return more.status();
  std::move(more->begin(), more->end(), std::back_inserter(outputs));
  return absl::OkStatus();
}

std::string DescribeNode(const FileNode& node) {
  return Describe(absl::Utf8SafeCEscape(node.type) + " node", node.name);
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
