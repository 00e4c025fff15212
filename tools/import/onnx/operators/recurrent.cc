// RNN, GRU and LSTM: one step of a cell along the time axis, or one for each
// element of a sequence that lies within the step.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/onnx/cell.h"
#include "tools/import/onnx/length.h"
#include "tools/import/onnx/operators.h"
#include "tools/import/onnx/time_axis.h"
#include "tools/import/onnx/traced_length.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

// Positions among the node's inputs.
constexpr size_t kRecurrentWeights = 2;
constexpr size_t kSequenceLengths = 4;
constexpr size_t kInitialHidden = 5;
constexpr size_t kInitialCell = 6;

absl::Status CheckRecurrent(const FileNode& node,
                            const KnownInputs& /*inputs*/) {
  const std::string direction = node.String("direction", "forward");
  if (direction != "forward") {
    return Invalid(Describe("direction", direction),
                   " is not supported: a stream only runs forward");
  }
  return ReadActivations(node).status();
}

// Whether `length` is that of the first axis of `x`.
bool IsWholeSequence(const Call& call, const Tensor& x, Element length) {
  if (!x.time || x.time->axis != 0) {
    return length == Element::Integer(x.shape[0]);
  }
  if (length.is_length()) return AsLength(length) == Length{1, x.time->extra()};
  // To a user who gives it, it is the length of one step.
  if (call.input(kSequenceLengths).from_user && length.integer() == 1) {
    return true;
  }
  return call.traced_length > 0 &&
         length.integer() == TracedFrames(call, *x.time);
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

// `x` is [sequence, batch, features].
absl::Status CheckSequence(const Call& call, const Tensor& x) {
  if (x.has_time_on(2))
    return NeedsOneFrame("its feature axis is the time axis");
  if (x.time && x.time->axis == 0) {
    call.findings.follows_time = true;
    SM_RETURN_IF_ERROR(RequireSingleFrame(x));
    if (x.time->before > 0) {
      return MixesSteps("frames were added to the start of its time axis");
    }
  }
  SM_RETURN_IF_ERROR(CheckSequenceLengths(call, x));
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (i != kSequenceLengths && call.has(i) &&
        AnyLength(call.input(i).elements())) {
      return UsesLength();
    }
  }
  // Every step of an unrolled sequence has its own copy of the weights.
  const int64_t cells = x.shape[0] * x.shape[1];
  if (cells > kMaxNodes ||
      x.shape[0] * call.input(kRecurrentWeights).size() > kMaxDenseWeights) {
    return Invalid("its ", cells, " steps are too many to unroll");
  }
  return absl::OkStatus();
}

absl::StatusOr<Elements> InitialState(const Call& call, size_t i,
                                      const Shape& shape) {
  if (!call.has(i)) return Elements(Count(shape));
  if (call.input(i).shape == shape) return call.input(i).elements();
  return Invalid("its ", Describe("input", call.node.inputs[i]), " has shape ",
                 ShapeName(call.input(i).shape), " instead of ",
                 ShapeName(shape));
}

// Runs the cell over `x`, and returns every hidden state.
absl::StatusOr<Elements> Unroll(Call& call, const Cell& cell, const Tensor& x,
                                Cell::Memory& memory) {
  // Along the time axis, what the model does not carry is carried here.
  const auto carry = [&](const char* suffix, Elements& part) {
    if (x.has_time_on(0)) RequireCarried(call, part);
    if (!x.has_time_on(0) || part.empty() || !AllConstant(part)) {
      return Elements();
    }
    Remember(call);
    part = call.emitter.AddState(suffix, part);
    return part;
  };
  const bool has_own_state = !AllConstant(memory.hidden) &&
                             (memory.cell.empty() || !AllConstant(memory.cell));
  const Elements hidden_state = carry(".hidden", memory.hidden);
  const Elements cell_state = carry(".cell", memory.cell);
  if (!has_own_state) {
    if (x.shape[0] == 1 && !x.has_time_on(0) && !x.is_constant())
      Forget(call, x);
    call.Note(x.has_time_on(0)
                  ? "keeps its state from step to step"
                  : "has a sequence of fixed length and no state input, so it "
                    "starts afresh at each step");
  }
  SM_ASSIGN_OR_RETURN(const Elements projected, cell.Project(x.elements()));
  const int64_t stride = static_cast<int64_t>(projected.size()) / x.shape[0];
  const Cell::Memory previous = memory;
  Elements all;
  for (auto at = projected.begin(); at != projected.end(); at += stride) {
    SM_ASSIGN_OR_RETURN(memory, cell.Step({at, at + stride}, memory));
    all.insert(all.end(), memory.hidden.begin(), memory.hidden.end());
  }
  if (x.time && x.time->axis == 0 && x.time->before < 0) {
    // The state waits for the first frame.
    const Elements begun = HasRunFor(call, -x.time->before);
    memory.hidden = call.emitter.Choose(begun, memory.hidden, previous.hidden);
    memory.cell = call.emitter.Choose(begun, memory.cell, previous.cell);
  }
  if (!hidden_state.empty()) call.emitter.SetNext(hidden_state, memory.hidden);
  if (!cell_state.empty()) call.emitter.SetNext(cell_state, memory.cell);
  call.findings.recurrences.push_back({previous.hidden, memory.hidden});
  call.findings.recurrences.push_back({previous.cell, memory.cell});
  return all;
}

absl::Status RunRecurrent(Call& call) {
  Tensor x = call.input(0);
  if (x.rank() != 3 || x.size() == 0) {
    return Invalid("its input has shape ", ShapeName(x.shape),
                   ", but needs three axes");
  }
  const bool batch_first = call.node.Integer("layout", 0) != 0;
  x = Placed(x, batch_first ? 1 : 0);
  if (batch_first) x = Transposed(x, {1, 0, 2});
  SM_RETURN_IF_ERROR(CheckSequence(call, x));
  SM_ASSIGN_OR_RETURN(const Cell cell, Cell::Read(call, x.shape[2]));
  const int64_t batch = x.shape[1];
  const Shape shape = {x.shape[0], 1, batch, cell.size()};
  SM_RETURN_IF_ERROR(CheckShape(shape, kMaxDimension));
  const Shape state_shape = {batch_first ? batch : 1, batch_first ? 1 : batch,
                             cell.size()};
  Cell::Memory memory;
  SM_ASSIGN_OR_RETURN(memory.hidden,
                      InitialState(call, kInitialHidden, state_shape));
  if (cell.is_lstm()) {
    SM_ASSIGN_OR_RETURN(memory.cell,
                        InitialState(call, kInitialCell, state_shape));
  }
  SM_ASSIGN_OR_RETURN(Elements all, Unroll(call, cell, x, memory));

  // The time axis may also be the batch, of sequences that lie within a frame.
  Tensor y(shape, std::move(all), x.time);
  std::optional<TimeAxis> state_time;
  if (y.time && y.time->axis == 1) {
    state_time = y.time;
    state_time->axis = batch_first ? 0 : 1;
    y.time->axis = 2;
  }
  call.outputs.push_back(batch_first ? Transposed(y, {2, 0, 1, 3}) : y);
  // The final state would follow frames that no step has.
  if (x.time && x.time->axis == 0 && x.time->after > 0) return absl::OkStatus();
  for (const Elements* part : {&memory.hidden, &memory.cell}) {
    if (part->empty()) continue;
    call.outputs.emplace_back(state_shape, *part, state_time).from_last_step =
        x.has_time_on(0);
  }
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

}  // namespace sparse_matmul::internal::onnx_import
