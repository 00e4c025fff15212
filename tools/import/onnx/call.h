// What the code for one ONNX operator is given, and how it is listed.

#ifndef TOOLS_IMPORT_ONNX_CALL_H_
#define TOOLS_IMPORT_ONNX_CALL_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"
#include "tools/import/onnx/onnx_file.h"

namespace sparse_matmul::internal::importer::onnx_reader {

// One node, with its inputs evaluated.
struct Call {
  using GraphRunner = absl::FunctionRef<absl::StatusOr<std::vector<Tensor>>(
      const FileGraph&, const std::vector<Tensor>&)>;

  bool has(size_t i) const { return i < inputs.size() && inputs[i] != nullptr; }
  const Tensor& input(size_t i) const { return *inputs[i]; }
  const Tensor* optional(size_t i) const {
    return has(i) ? inputs[i] : nullptr;
  }

  // Requires that input `i`, if it is given, is the same at every step.
  absl::Status RequireConstant(size_t i) const;

  // Requires that input `i`, if it is given, has this shape and is not empty.
  absl::Status RequireShape(size_t i, const Shape& shape) const;

  // A list that older opsets give as an attribute and newer ones as input `i`.
  // It is empty if there is neither. Only `List` may return lengths.
  absl::StatusOr<Elements> List(const std::string& attribute, size_t i) const;
  absl::StatusOr<std::vector<int64_t>> Integers(const std::string& attribute,
                                                size_t i) const;
  // The same for one number.
  absl::StatusOr<double> Number(const std::string& attribute, size_t i,
                                double otherwise) const;

  // These append outputs, or pass on an error.
  absl::Status Yield(absl::StatusOr<Tensor> output);
  absl::Status YieldAll(absl::StatusOr<std::vector<Tensor>> more);

  Context& context;
  const FileNode& node;
  int64_t opset;
  const LayerInputs& inputs;
  GraphRunner run_graph;  // Evaluates a graph that is one of its attributes.
  std::vector<Tensor> outputs;
};

// Such as `Conv node "encoder.0"`.
std::string DescribeNode(const FileNode& node);

struct Operator {
  enum Flags : uint8_t {
    kNone = 0,
    // It only moves or converts elements, or copes with lengths among them.
    kTakesLengths = 1,
    // It decides the type of its outputs. Those of other operators have that of
    // their first input.
    kSetsType = 2,
    // Its first input may be a list of tensors.
    kTakesList = 4,
    kTakesAnyLists = 8,
  };
  static constexpr size_t kAny = SIZE_MAX;

  const char* type = nullptr;
  absl::Status (*run)(Call&) = nullptr;
  size_t required_inputs = 1;
  size_t most_inputs = 1;
  const char* attributes = "";  // All that it understands, between spaces.
  int flags = kNone;
  // Refuses what can be told from the attributes and the weights, which is all
  // there is to go on once an earlier node has been refused. An input that
  // has no value is null.
  absl::Status (*check)(const FileNode&, const LayerInputs&) = nullptr;
};

}  // namespace sparse_matmul::internal::importer::onnx_reader

#endif  // TOOLS_IMPORT_ONNX_CALL_H_
