// What the code for one ONNX operator is given, and how it is listed.

#ifndef TOOLS_IMPORT_ONNX_CALL_H_
#define TOOLS_IMPORT_ONNX_CALL_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/import/onnx/emitter.h"
#include "tools/import/onnx/onnx_file.h"
#include "tools/import/onnx/tensor.h"

namespace sparse_matmul::internal::onnx_import {

// A recurrent layer's state before a step, and after it.
struct Recurrence {
  Elements before;
  Elements after;
};

// What is learnt about a graph while it is evaluated.
struct Findings {
  std::vector<std::string> notes;
  std::vector<std::string> refusals;  // One for each node that cannot be run.
  // A convolution or a recurrence runs along the time axis.
  bool follows_time = false;
  // A refusal is for what a node does along the time axis.
  bool mixes_steps = false;
  // Nodes that would keep a history along the time axis, but see one frame.
  std::vector<std::string> forgetful;
  // The graph values that a recurrence along the time axis starts from, and its
  // node. A stream only equals the whole sequence if they turn out to be state.
  std::map<int, std::string> carried;
  std::vector<Recurrence> recurrences;
};

// One node, with its inputs evaluated.
struct Call {
  using GraphRunner = absl::FunctionRef<absl::StatusOr<std::vector<Tensor>>(
      const FileGraph&, const std::vector<Tensor>&)>;

  bool has(size_t i) const { return i < inputs.size() && inputs[i] != nullptr; }
  const Tensor& input(size_t i) const { return *inputs[i]; }

  // Requires that input `i`, if it is given, is the same at every step.
  absl::Status RequireConstant(size_t i) const;

  // A list that older opsets give as an attribute and newer ones as input `i`.
  // It is empty if there is neither. Only `List` may return lengths.
  absl::StatusOr<Elements> List(const std::string& attribute, size_t i) const;
  absl::StatusOr<std::vector<int64_t>> Integers(const std::string& attribute,
                                                size_t i) const;
  // The same for one number.
  absl::StatusOr<double> Number(const std::string& attribute, size_t i,
                                double otherwise) const;

  // To be called before making a tensor that may be larger than the inputs.
  absl::Status CheckSize(const Shape& shape) const;

  // Adds a line about this node to what the user is told.
  void Note(const std::string& text) const;

  // Appends an output, and succeeds.
  absl::Status Yield(Tensor output);

  const FileNode& node;
  int64_t opset;
  std::vector<const Tensor*> inputs;  // Null for those that are left out.
  Emitter& emitter;
  Findings& findings;
  GraphRunner run_graph;  // Evaluates a graph that is one of its attributes.
  // An operator that fails may still give these, so that later nodes are
  // checked in full.
  std::vector<Tensor> outputs;
};

// Such as `Conv node "encoder.0"`.
std::string DescribeNode(const FileNode& node);

// A node's inputs, with null for those that are left out or have no value.
using KnownInputs = std::vector<const Tensor*>;

struct Operator {
  enum Flags : uint8_t {
    kNone = 0,
    // It copes with lengths among its inputs even where others are computed.
    kTakesLengths = 1,
    // It decides whether its outputs are integral. Those of other operators
    // are if their first input is.
    kSetsType = 2,
  };
  static constexpr size_t kAny = SIZE_MAX;

  const char* type = nullptr;
  absl::Status (*run)(Call&) = nullptr;
  size_t required_inputs = 1;
  size_t most_inputs = 1;
  const char* attributes = "";  // All that it understands, between spaces.
  int flags = kNone;
  // Refuses what can be told from the attributes and the weights, which is all
  // there is to go on once an earlier node has been refused.
  absl::Status (*check)(const FileNode&, const KnownInputs&) = nullptr;
};

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_CALL_H_
