// If on a constant, and Loop for a known number of turns or over the time axis.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/onnx/broadcast.h"
#include "tools/import/onnx/length.h"
#include "tools/import/onnx/operators.h"
#include "tools/import/onnx/time_axis.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

absl::StatusOr<bool> IsTrue(const Tensor& condition) {
  if (condition.size() != 1 || !condition.is_constant()) {
    return Invalid("its condition must be one constant");
  }
  if (condition.time || AnyLength(condition.elements())) {
    return LosesTime("its condition depends on the length of the time axis");
  }
  return !condition.elements()[0].is_zero();
}

absl::Status RunIf(Call& call) {
  SM_ASSIGN_OR_RETURN(const bool taken, IsTrue(call.input(0)));
  const auto& branch =
      call.node.Get(taken ? "then_branch" : "else_branch").graph;
  if (!branch) return Invalid("a branch is missing");
  SM_ASSIGN_OR_RETURN(call.outputs, call.run_graph(*branch, {}));
  return absl::OkStatus();
}

Tensor Integer(Element element, const Shape& shape = {}) {
  Tensor tensor(shape, {element});
  tensor.integral = true;
  tensor.integer_type = kInt64;
  return tensor;
}

// A body maps [turn, condition, carried...] to [condition, carried...,
// collected...].
constexpr size_t kFirstCarried = 2;

// Whether the body hands input `i` on as it is, as it does with weights.
bool PassesThrough(const FileGraph& body, size_t i) {
  std::string name = body.outputs[i - 1];
  for (auto node = body.nodes.rbegin(); node != body.nodes.rend(); ++node) {
    if (node->type == "Identity" && node->inputs.size() == 1 &&
        node->outputs == std::vector{name}) {
      name = node->inputs[0];
    }
  }
  return name == body.inputs[i].name;
}

// What the turns of a loop collect, along a new first axis.
struct Stack {
  absl::Status Add(const Tensor& part) {
    if (shape.empty()) {
      shape = part.shape;
      shape.insert(shape.begin(), 0);
    }
    if (Shape(shape.begin() + 1, shape.end()) != part.shape) {
      return Invalid("what it collects changes shape");
    }
    SM_ASSIGN_OR_RETURN(time, CommonTime(time, part.time));
    ++shape[0];
    SM_RETURN_IF_ERROR(CheckShape(shape, kMaxOnnxTensor));
    elements.insert(elements.end(), part.elements().begin(),
                    part.elements().end());
    return absl::OkStatus();
  }

  Shape shape;
  Elements elements;
  std::optional<TimeAxis> time;  // Of the parts.
};

// Whether `x` is where a recurrence starts that nothing else carries.
bool StartsAfresh(const Tensor& x) {
  return !x.integral && x.size() > 0 && x.is_constant();
}

absl::Status UnrollLoop(Call& call, const FileGraph& body,
                        std::vector<Tensor> inputs, int64_t turns) {
  const size_t first_collected = inputs.size() - 1;
  std::vector<Tensor> outputs;
  std::vector<Stack> stacks;
  for (int64_t turn = 0; turn < turns; ++turn) {
    SM_ASSIGN_OR_RETURN(const bool proceed, IsTrue(inputs[1]));
    if (!proceed) break;
    if (turn == kMaxNodes) return Invalid("it has too many turns to unroll");
    inputs[0] = Integer(Element::Number(static_cast<double>(turn)));
    SM_ASSIGN_OR_RETURN(outputs, call.run_graph(body, inputs));
    for (size_t i = call.has(1) ? 1 : kFirstCarried; i < inputs.size(); ++i) {
      if (turns == 1 && StartsAfresh(inputs[i]) &&
          !outputs[i - 1].is_constant()) {
        Forget(call, outputs[i - 1]);
      }
      inputs[i] = outputs[i - 1];
    }
    stacks.resize(outputs.size() - first_collected);
    for (size_t i = 0; i < stacks.size(); ++i) {
      SM_RETURN_IF_ERROR(stacks[i].Add(outputs[first_collected + i]));
    }
  }
  call.outputs.assign(inputs.begin() + kFirstCarried, inputs.end());
  for (size_t i = 0; i < stacks.size(); ++i) {
    Tensor& stack = call.outputs.emplace_back(outputs[first_collected + i]);
    stack.shape = stacks[i].shape;
    stack.data =
        std::make_shared<const Elements>(std::move(stacks[i].elements));
    stack.lead = nullptr;
    stack.time = stacks[i].time;
    if (stack.time) ++stack.time->axis;
  }
  return absl::OkStatus();
}

// Each step runs the body once. Of what it carries, an integer that starts at
// zero must count the turns, and constant floats become state.
absl::Status StreamLoop(Call& call, const FileGraph& body,
                        std::vector<Tensor> inputs) {
  const Element now = Element::Symbolic(Symbol::kTurn, 1, 0);
  inputs[0] = Integer(now);
  std::vector<bool> is_state(inputs.size());
  for (size_t i = kFirstCarried; i < inputs.size(); ++i) {
    if (PassesThrough(body, i)) continue;
    Tensor& x = inputs[i];
    if (!x.time) RequireCarried(call, x.elements());
    if (x.integral && x.elements() == Elements(1)) {
      x = Integer(now, x.shape);
    } else if (StartsAfresh(x) && !x.time) {
      if (AnyLength(x.elements())) return UsesLength();
      Remember(call);
      x = ShapedLike(x,
                     call.emitter.AddState(absl::StrCat(".", i - kFirstCarried),
                                           x.elements()));
      is_state[i] = true;
    }
  }
  call.findings.follows_time = false;
  call.findings.read_turn = false;
  const auto turn = call.run_graph(body, inputs);
  const bool nested = std::exchange(call.findings.follows_time, true);
  SM_RETURN_IF_ERROR(turn.status());
  if (nested) return MixesSteps("each turn runs along the whole time axis");
  if (call.traced_length > 0 && !call.findings.read_turn) {
    return LosesTime("it may or may not run over the time axis");
  }
  const std::vector<Tensor>& outputs = *turn;
  if (outputs[0].elements() !=
      Elements{Element::Symbolic(Symbol::kHasNextTurn)}) {
    SM_ASSIGN_OR_RETURN(const bool proceed, IsTrue(outputs[0]));
    if (!proceed) {
      return MixesSteps("it stops short of the end of the time axis");
    }
  }
  for (size_t i = 1; i < outputs.size(); ++i) {
    Tensor y = outputs[i];
    if (y.from_last_step) return NeedsFuture();
    if (i + 1 >= inputs.size()) {
      if (y.time) return MixesSteps("it collects whole sequences");
      if (AnyLength(y.elements())) return UsesLength();
      y.shape.insert(y.shape.begin(), 1);
      y.time = TimeAxis{};
    } else if (const Tensor& x = inputs[i + 1]; x.elements() == Elements{now}) {
      if (y.elements() != Elements{Element::Symbolic(Symbol::kTurn, 1, 1)}) {
        return UsesLength();
      }
      y = Integer(ToElement({}), y.shape);
    } else if (y.shape != x.shape || ((x.integral || x.time || y.time) &&
                                      y.elements() != x.elements())) {
      return MixesSteps("what it carries along the time axis cannot be state");
    } else if (y.elements() != x.elements()) {
      if (AnyLength(y.elements())) return UsesLength();
      if (is_state[i + 1]) call.emitter.SetNext(x.elements(), y.elements());
      y.from_last_step = true;
    }
    call.outputs.push_back(std::move(y));
  }
  call.Note("runs one turn at each step");
  return absl::OkStatus();
}

absl::Status RunLoop(Call& call) {
  SM_ASSIGN_OR_RETURN(const Elements turns, call.List("", 0));
  std::vector<Tensor> inputs(kFirstCarried, Integer(Element::Number(1)));
  for (size_t i = 1; i < call.inputs.size(); ++i) {
    if (i == 1) {
      if (call.has(i)) inputs[i] = call.input(i);
    } else if (call.has(i)) {
      inputs.push_back(call.input(i));
    } else {
      return Invalid("input ", i, " is missing");
    }
  }
  const auto& body = call.node.Get("body").graph;
  if (!body || body->inputs.size() != inputs.size() ||
      body->outputs.size() + 1 < inputs.size()) {
    return Invalid("its body does not fit its inputs");
  }
  const bool traced = call.traced_length > 0 &&
                      turns == Elements{Element::Integer(call.traced_length)};
  if (!traced && !AnyLength(turns)) {
    return UnrollLoop(call, *body, std::move(inputs),
                      turns.empty() ? INT64_MAX : turns[0].integer());
  }
  if (!traced && !(AsLength(turns[0]) == Length{})) return UsesLength();
  SM_ASSIGN_OR_RETURN(const bool proceed, IsTrue(inputs[1]));
  return proceed ? StreamLoop(call, *body, std::move(inputs)) : UsesLength();
}

}  // namespace

std::vector<Operator> ControlFlowOperators() {
  constexpr int kFlags = Operator::kSetsType | Operator::kTakesLengths;
  return {
      {"If", RunIf, 1, 1, "then_branch else_branch", kFlags},
      {"Loop", RunLoop, 0, Operator::kAny, "body", kFlags},
  };
}

}  // namespace sparse_matmul::internal::onnx_import
