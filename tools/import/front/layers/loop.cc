#include "tools/import/front/layers/loop.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/time/length.h"
#include "tools/import/front/time/time_axis.h"

namespace sparse_matmul::internal::importer {
namespace {

Tensor Integer(Element element, const Shape& shape = {}) {
  Tensor tensor(shape, {element});
  tensor.integral = true;
  tensor.integer_type = kInt64;
  return tensor;
}

constexpr size_t kFirstCarried = 2;  // Among the inputs of a body.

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
    SM_RETURN_IF_ERROR(CheckShape(shape, kMaxImportTensor));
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

absl::StatusOr<std::vector<Tensor>> UnrollLoop(const Context& context,
                                               const LoopBody& body,
                                               std::vector<Tensor> inputs,
                                               int64_t turns,
                                               bool has_condition) {
  const size_t first_collected = inputs.size() - 1;
  std::vector<Tensor> outputs;
  std::vector<Stack> stacks;
  for (int64_t turn = 0; turn < turns; ++turn) {
    SM_ASSIGN_OR_RETURN(const bool proceed, IsTrue(inputs[1]));
    if (!proceed) break;
    if (turn == kMaxNodes) return Invalid("it has too many turns to unroll");
    inputs[0] = Integer(Element::Number(static_cast<double>(turn)));
    SM_ASSIGN_OR_RETURN(outputs, body.run(inputs));
    for (size_t i = has_condition ? 1 : kFirstCarried; i < inputs.size(); ++i) {
      if (turns == 1 && StartsAfresh(inputs[i]) &&
          !outputs[i - 1].is_constant()) {
        RecordMissingHistory(context, outputs[i - 1]);
      }
      // A loop that collects a result at each turn is a recurrent layer.
      if (outputs.size() > first_collected && !inputs[i].integral) {
        context.findings.recurrences.push_back(
            {inputs[i].elements(), outputs[i - 1].elements()});
      }
      inputs[i] = outputs[i - 1];
    }
    stacks.resize(outputs.size() - first_collected);
    for (size_t i = 0; i < stacks.size(); ++i) {
      SM_RETURN_IF_ERROR(stacks[i].Add(outputs[first_collected + i]));
    }
  }
  std::vector<Tensor> results(inputs.begin() + kFirstCarried, inputs.end());
  for (size_t i = 0; i < stacks.size(); ++i) {
    Tensor& stack = results.emplace_back(outputs[first_collected + i]);
    stack.shape = stacks[i].shape;
    stack.data =
        std::make_shared<const Elements>(std::move(stacks[i].elements));
    stack.pad_frame = nullptr;
    stack.time = stacks[i].time;
    if (stack.time) ++stack.time->axis;
  }
  return results;
}

// Each step runs the body once. Of what it carries, an integer that starts at
// zero must count the turns, and constant floats become state.
absl::StatusOr<std::vector<Tensor>> StreamLoop(const Context& context,
                                               const LoopBody& body,
                                               std::vector<Tensor> inputs) {
  const Element now = Element::Symbolic(Symbol::kTurn, 1, 0);
  inputs[0] = Integer(now);
  std::vector<bool> is_state(inputs.size());
  for (size_t i = kFirstCarried; i < inputs.size(); ++i) {
    if (body.passes_through(i)) continue;
    Tensor& x = inputs[i];
    if (!x.time) RequireCarried(context, x.elements());
    if (x.integral && x.elements() == Elements(1)) {
      x = Integer(now, x.shape);
    } else if (StartsAfresh(x) && !x.time) {
      if (AnyLength(x.elements())) return UsesLength();
      RecordKeptState(context);
      x = ShapedLike(
          x, context.emitter.AddState(absl::StrCat(".", i - kFirstCarried),
                                      x.elements()));
      is_state[i] = true;
    }
  }
  context.findings.follows_time = false;
  context.findings.read_turn = false;
  const auto turn = body.run(inputs);
  const bool nested = std::exchange(context.findings.follows_time, true);
  SM_RETURN_IF_ERROR(turn.status());
  if (nested) return MixesSteps("each turn runs along the whole time axis");
  if (context.traced_length > 0 && !context.findings.read_turn) {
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
  std::vector<Tensor> results;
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
      if (is_state[i + 1]) context.emitter.SetNext(x.elements(), y.elements());
      y.from_last_step = true;
    }
    results.push_back(std::move(y));
  }
  context.Note("runs one turn at each step");
  return results;
}

}  // namespace

absl::StatusOr<bool> IsTrue(const Tensor& condition) {
  if (condition.size() != 1 || !condition.is_constant()) {
    return Invalid("its condition must be one constant");
  }
  if (condition.time || AnyLength(condition.elements())) {
    return LosesTime("its condition depends on the length of the time axis");
  }
  return !condition.elements()[0].is_zero();
}

absl::StatusOr<std::vector<Tensor>> Iterate(const Context& context,
                                            const Elements& turns,
                                            const Tensor* condition,
                                            const std::vector<Tensor>& carried,
                                            const LoopBody& body) {
  std::vector<Tensor> inputs(kFirstCarried, Integer(Element::Number(1)));
  if (condition != nullptr) inputs[1] = *condition;
  inputs.insert(inputs.end(), carried.begin(), carried.end());
  const bool traced =
      context.traced_length > 0 &&
      turns == Elements{Element::Integer(context.traced_length)};
  if (!traced && !AnyLength(turns)) {
    return UnrollLoop(context, body, std::move(inputs),
                      turns.empty() ? INT64_MAX : turns[0].integer(),
                      condition != nullptr);
  }
  if (!traced && !(AsLength(turns[0]) == Length{})) return UsesLength();
  SM_ASSIGN_OR_RETURN(const bool proceed, IsTrue(inputs[1]));
  if (!proceed) return UsesLength();
  return StreamLoop(context, body, std::move(inputs));
}

}  // namespace sparse_matmul::internal::importer
