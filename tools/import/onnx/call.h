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

// A node that would need earlier frames, but sees only one.
struct Forgetful {
  std::string node;
  bool has_time = false;  // Its input runs through time, along another axis.
};

// What is learnt about a graph while it is evaluated.
struct Findings {
  std::vector<std::string> notes;
  std::vector<std::string> refusals;  // One for each node that cannot be run.
  // Which errors of time_axis.h are among the refusals.
  bool mixes_steps = false;
  bool loses_time = false;
  bool needs_one_frame = false;
  // The refusals for mixing computed frames, none of which are from a cache.
  std::vector<std::string> mixing;

  // Something runs along the time axis, or shifts it.
  bool follows_time = false;
  // The nodes for which the stream keeps what the model does not carry itself.
  std::vector<std::string> keepers;
  std::vector<Forgetful> forgetful;
  // An axis of size 1 was treated as if it might be time.
  bool suspects_one_frame = false;
  // The Loop over the time axis has read the frame of its turn.
  bool read_turn = false;
  // The graph values that are joined ahead of the time axis, and by which node.
  std::map<int, std::string> caches;
  // The graph values that a recurrence along the time axis starts from, and its
  // node. A stream only equals the whole sequence if they turn out to be state.
  std::map<int, std::string> carried;
  std::vector<Recurrence> recurrences;
};

// Records that `what`, such as a node, cannot be converted.
void AddRefusal(Findings& findings, const std::string& what,
                const absl::Status& cause);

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
  std::vector<Tensor> outputs;
  // Refuses the node, although it gives its outputs so that later nodes
  // are checked in full.
  absl::Status refusal = absl::OkStatus();
  // The length that the time axis was fixed at on export, or 0.
  int64_t traced_length = 0;
};

// Such as `Conv node "encoder.0"`.
std::string DescribeNode(const FileNode& node);

// A node's inputs, with null for those that are left out or have no value.
using KnownInputs = std::vector<const Tensor*>;

struct Operator {
  enum Flags : uint8_t {
    kNone = 0,
    // It only moves or converts elements, or copes with lengths among them.
    kTakesLengths = 1,
    // It decides the type of its outputs. Those of other operators have that of
    // their first input.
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
