// RNN, GRU and LSTM.

#include "tools/import/front/layers/recurrent.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/activations.h"
#include "tools/import/front/layers/cell.h"
#include "tools/import/front/layers/indexing.h"
#include "tools/import/front/time/length.h"
#include "tools/import/front/time/time_axis.h"
#include "tools/import/front/time/traced_length.h"
#include "tools/import/front/weights.h"
#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

// Positions among the node's inputs.
constexpr size_t kInputWeights = 1;
constexpr size_t kRecurrentWeights = 2;
constexpr size_t kBiases = 3;
constexpr size_t kSequenceLengths = 4;
constexpr size_t kInitialHidden = 5;
constexpr size_t kInitialCell = 6;
constexpr size_t kPeepholes = 7;

CellKind ReadKind(const FileNode& node) {
  if (node.type == "LSTM") return CellKind::kLstm;
  if (node.type == "RNN") return CellKind::kRnn;
  return node.Integer("linear_before_reset", 0) != 0
             ? CellKind::kGruResetAfter
             : CellKind::kGruResetBefore;
}

// Where ONNX, whose orders are z,r,n and i,o,f,g, has each of our gates.
std::vector<int64_t> GateOrder(const FileNode& node) {
  if (node.type == "LSTM") return {0, 2, 3, 1};
  if (node.type == "GRU") return {1, 0, 2};
  return {0};
}

int CountDirections(const FileNode& node) {
  return node.String("direction", "forward") == "bidirectional" ? 2 : 1;
}

Elements ForDirection(const Tensor& x, int direction, int axis = 0) {
  return TakeIndices(x, axis, {direction}).elements();
}

// The given gates of input `i`, with their biases, which start at gate
// `first_bias` of all that the node has.
Weights ReadGates(const Call& call, size_t i, int direction,
                  const std::vector<int64_t>& gates, int64_t size,
                  int64_t first_bias) {
  const int64_t cols = call.input(i).shape[2];
  std::vector<int64_t> rows;
  std::vector<int64_t> biases;
  for (const int64_t gate : gates) {
    rows.push_back(gate * size * cols);
    biases.push_back((first_bias + gate) * size);
  }
  Weights weights{1,
                  static_cast<int64_t>(gates.size()) * size,
                  cols,
                  Floats(Pick(ForDirection(call.input(i), direction),
                              {rows, Steps(size * cols, 1)})),
                  {}};
  if (call.has(kBiases)) {
    weights.bias = Floats(Pick(ForDirection(call.input(kBiases), direction),
                               {biases, Steps(size, 1)}));
  }
  return weights;
}

absl::Status CheckWeights(const Call& call, size_t i, const Shape& shape) {
  SM_RETURN_IF_ERROR(call.RequireConstant(i));
  return call.RequireShape(i, shape);
}

absl::StatusOr<std::vector<Activation>> ReadActivations(const FileNode& node,
                                                        int direction) {
  std::vector<Activation> defaults = UsualActivations(ReadKind(node));
  const std::vector<std::string>& names = node.Get("activations").strings;
  // RNN's default is a list for two directions, and some writers spell it out.
  if (names.empty() ||
      (node.type == "RNN" && names == std::vector<std::string>(2, "Tanh"))) {
    return defaults;
  }
  const size_t count = defaults.size() * CountDirections(node);
  if (names.size() != count) {
    return Invalid("it has ", names.size(), " activations instead of ", count);
  }
  // Each parameter goes to the next activation that takes one.
  const auto take = [&](const char* attribute, size_t& next, float& parameter) {
    const std::vector<double>& list = node.Get(attribute).numbers;
    if (next < list.size()) parameter = static_cast<float>(list[next++]);
  };
  size_t alphas = 0;
  size_t betas = 0;
  std::vector<Activation> activations;
  for (const std::string& name : names) {
    std::optional<Activation> f = FindActivation(name);
    if (!f) return Invalid(Describe("activation", name), " is not supported");
    if (f->alpha_name != nullptr) take("activation_alpha", alphas, f->alpha);
    if (f->beta_name != nullptr) take("activation_beta", betas, f->beta);
    activations.push_back(*f);
  }
  std::copy_n(&activations[direction * defaults.size()], defaults.size(),
              defaults.begin());
  return defaults;
}

// For a node whose input vectors have `features` elements.
absl::StatusOr<CellOptions> ReadCell(const Call& call, int direction,
                                     int64_t features) {
  const FileNode& node = call.node;
  const Shape& recurrent = call.input(kRecurrentWeights).shape;
  const int64_t size =
      node.Integer("hidden_size", recurrent.empty() ? 0 : recurrent.back());
  const std::vector<int64_t> order = GateOrder(node);
  const auto gates = static_cast<int64_t>(order.size());
  const int64_t ways = CountDirections(node);
  SM_RETURN_IF_ERROR(
      CheckWeights(call, kInputWeights, {ways, gates * size, features}));
  SM_RETURN_IF_ERROR(
      CheckWeights(call, kRecurrentWeights, {ways, gates * size, size}));
  SM_RETURN_IF_ERROR(CheckWeights(call, kBiases, {ways, 2 * gates * size}));
  SM_RETURN_IF_ERROR(CheckWeights(call, kPeepholes, {ways, 3 * size}));

  CellOptions cell;
  cell.kind = ReadKind(node);
  cell.input = ReadGates(call, kInputWeights, direction, order, size, 0);
  cell.recurrent =
      ReadGates(call, kRecurrentWeights, direction, order, size, gates);
  SM_ASSIGN_OR_RETURN(cell.activations, ReadActivations(node, direction));
  if (node.Has("clip")) cell.clip = node.Number("clip", 0);
  if (call.has(kPeepholes))
    cell.peepholes = ForDirection(call.input(kPeepholes), direction);
  cell.couples_gates = node.Integer("input_forget", 0) != 0;
  return cell;
}

absl::Status CheckRecurrent(const FileNode& node,
                            const LayerInputs& /*inputs*/) {
  const std::string direction = node.String("direction", "forward");
  if (direction != "forward" && direction != "reverse" &&
      direction != "bidirectional") {
    return Invalid(Describe("direction", direction), " is unknown");
  }
  return ReadActivations(node, 0).status();
}

// Whether `length` is that of the first axis of `x`.
bool IsWholeSequence(const Call& call, const Tensor& x, Element length) {
  if (!x.time || x.time->axis != 0) {
    return length == Element::Integer(x.shape[0]);
  }
  if (length.is_length())
    return AsLength(length) == Length{x.frames(), x.time->extra()};
  // To a user who gives it, it is the length of one step.
  if (call.input(kSequenceLengths).from_user && length.integer() == 1) {
    return true;
  }
  return call.context.traced_length > 0 &&
         length.integer() ==
             call.context.traced_length * x.frames() + x.time->extra();
}

absl::Status CheckSequenceLengths(const Call& call, const Tensor& x) {
  if (!call.has(kSequenceLengths)) return absl::OkStatus();
  SM_RETURN_IF_ERROR(call.RequireConstant(kSequenceLengths));
  for (const Element length : call.input(kSequenceLengths).elements()) {
    if (IsWholeSequence(call, x, length)) continue;
    constexpr const char* kCause =
        "sequence_lens must be the length of the whole sequence";
    return x.has_time_on(0) || length.is_length() ? MixesSteps(kCause)
                                                  : Invalid(kCause);
  }
  return absl::OkStatus();
}

absl::StatusOr<RecurrentOutputs> RunDirection(const Call& call, const Tensor& x,
                                              int direction, bool batch_first) {
  SM_ASSIGN_OR_RETURN(CellOptions cell, ReadCell(call, direction, x.shape[2]));
  const int axis = batch_first ? 1 : 0;
  Shape shape = {x.shape[1], cell.recurrent.cols};
  shape.insert(shape.begin() + axis, CountDirections(call.node));
  Cell::Memory memory;
  for (const auto& [i, part] : {std::pair(kInitialHidden, &memory.hidden),
                                {kInitialCell, &memory.cell}}) {
    SM_RETURN_IF_ERROR(call.RequireShape(i, shape));
    if (call.has(i)) *part = ForDirection(call.input(i), direction, axis);
  }
  const bool backwards =
      direction == 1 || call.node.String("direction", "") == "reverse";
  return (backwards ? RecurBackwards : Recur)(call.context, x, std::move(cell),
                                              std::move(memory));
}

// Joins a result of each direction along a new axis.
Tensor Stacked(const std::vector<Tensor>& parts, int axis) {
  Elements all;
  for (const Tensor& part : parts)
    all.insert(all.end(), part.elements().begin(), part.elements().end());
  Offsets offsets = OffsetsOf(parts[0].shape);
  offsets.insert(offsets.begin() + axis,
                 Steps(static_cast<int64_t>(parts.size()), parts[0].size()));
  Tensor y = Pick(Tensor({}, std::move(all), parts[0].time), offsets);
  if (y.time && y.time->axis >= axis) ++y.time->axis;
  y.from_last_step = parts[0].from_last_step;
  return y;
}

absl::Status RunRecurrent(Call& call) {
  const bool batch_first = call.node.Integer("layout", 0) != 0;
  SM_ASSIGN_OR_RETURN(const Tensor x,
                      ToSequence(call.context, call.input(0), batch_first));
  SM_RETURN_IF_ERROR(CheckSequenceLengths(call, x));
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (i != kSequenceLengths && call.has(i) &&
        AnyLength(call.input(i).elements())) {
      return UsesLength();
    }
  }
  std::vector<Tensor> sequences;
  std::vector<std::vector<Tensor>> states;
  for (int direction = 0; direction < CountDirections(call.node); ++direction) {
    SM_ASSIGN_OR_RETURN(const RecurrentOutputs outputs,
                        RunDirection(call, x, direction, batch_first));
    sequences.push_back(outputs.sequence);
    states.resize(outputs.final_state.size());
    for (size_t i = 0; i < states.size(); ++i)
      states[i].push_back(outputs.final_state[i]);
  }
  const Tensor y = Stacked(sequences, 1);
  call.outputs.push_back(batch_first ? Transposed(y, {2, 0, 1, 3}) : y);
  for (const std::vector<Tensor>& state : states)
    call.outputs.push_back(Stacked(state, batch_first ? 1 : 0));
  return absl::OkStatus();
}

}  // namespace

std::vector<Operator> RecurrentOperators() {
  return {
      {"RNN", RunRecurrent, 3, 6,
       "activation_alpha activation_beta activations clip direction "
       "hidden_size layout",
       Operator::kTakesLengths, CheckRecurrent},
      {"GRU", RunRecurrent, 3, 6,
       "activation_alpha activation_beta activations clip direction "
       "hidden_size layout linear_before_reset",
       Operator::kTakesLengths, CheckRecurrent},
      {"LSTM", RunRecurrent, 3, 8,
       "activation_alpha activation_beta activations clip direction "
       "hidden_size layout input_forget",
       Operator::kTakesLengths, CheckRecurrent},
  };
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
