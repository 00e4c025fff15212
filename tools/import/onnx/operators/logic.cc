// Comparisons, booleans and Where. On constants they are folded. A model has no
// booleans, so on anything else they become arithmetic on 0 and 1.

#include <cstddef>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "platform/status_macros.h"
#include "tools/import/onnx/broadcast.h"
#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

using Function = BinaryFunction;

Elements Not(Emitter& emitter, const Elements& x) {
  return emitter.Apply(Function::kSubtract, {Element::Number(1)}, x);
}

// A step flushes denormals, so nothing lies between 0 and the least float.
Elements Greater(Emitter& emitter, const Elements& a, const Elements& b) {
  constexpr float kLeast = std::numeric_limits<float>::min();
  const Elements clipped =
      emitter.Apply(Unary{UnaryFunction::kClip, 0, kLeast},
                    emitter.Apply(Function::kSubtract, a, b));
  return emitter.Apply(Function::kDivide, clipped, kLeast);
}

Elements Less(Emitter& emitter, const Elements& a, const Elements& b) {
  return Greater(emitter, b, a);
}

Elements Differ(Emitter& emitter, const Elements& a, const Elements& b) {
  const Elements greater = Greater(emitter, a, b);
  return emitter.Apply(Function::kMax, greater, Less(emitter, a, b));
}

template <Function kFunction>
Elements Arithmetic(Emitter& emitter, const Elements& a, const Elements& b) {
  return emitter.Apply(kFunction, a, b);
}

using Test = Elements (*)(Emitter&, const Elements&, const Elements&);

template <Test kTest>
Elements Opposite(Emitter& emitter, const Elements& a, const Elements& b) {
  return Not(emitter, kTest(emitter, a, b));
}

// A product with the condition would let NaN or infinity through from the side
// that is not chosen, as in Where(x > 0, Log(x), 0). A minimum with -infinity
// does not: it ignores a NaN in its second operand.
Elements Select(Emitter& emitter, const Elements& condition,
                const Elements& if_true, const Elements& if_false) {
  const auto masked = [&](const Elements& chosen, const Elements& x) {
    const Elements sign = emitter.Apply(Function::kSubtract, chosen, 0.5);
    const Elements infinity = emitter.Apply(Function::kDivide, sign, 0.0);
    return emitter.Apply(Function::kMin, infinity, x);
  };
  const Elements first = masked(condition, if_true);
  return emitter.Apply(Function::kMax, first,
                       masked(Not(emitter, condition), if_false));
}

absl::Status YieldLike(Call& call, const Tensor& model, Elements elements,
                       bool integral) {
  Tensor y = ShapedLike(model, std::move(elements));
  y.integral = integral;
  return call.Yield(std::move(y));
}

// A test of a length has the answer that it has for any long sequence.
template <typename Predicate, Test kTest>
absl::Status RunPredicate(Call& call) {
  SM_ASSIGN_OR_RETURN(const auto both, Broadcast(call, call.inputs));
  const Elements& a = both[0].elements();
  const Elements& b = both[1].elements();
  if (!AllConstant(a) || !AllConstant(b)) {
    return YieldLike(call, both[0], kTest(call.emitter, a, b), true);
  }
  Elements y(a.size());
  for (size_t i = 0; i < y.size(); ++i) {
    y[i] = Element::Number(Predicate()(a[i].number(), b[i].number()) ? 1 : 0);
  }
  return YieldLike(call, both[0], std::move(y), true);
}

absl::Status RunNot(Call& call) {
  const Tensor& x = call.input(0);
  return YieldLike(call, x, Not(call.emitter, x.elements()), true);
}

absl::Status RunWhere(Call& call) {
  const bool integral = call.input(1).integral;
  // Arithmetic on integers is only right when it is folded.
  if (integral) SM_RETURN_IF_ERROR(call.RequireConstant(0));
  SM_ASSIGN_OR_RETURN(const auto all, Broadcast(call, call.inputs));
  const Elements& condition = all[0].elements();
  if (!AllConstant(condition)) {
    return YieldLike(
        call, all[0],
        Select(call.emitter, condition, all[1].elements(), all[2].elements()),
        integral);
  }
  Elements y(condition.size());
  for (size_t i = 0; i < y.size(); ++i) {
    y[i] = all[condition[i].number() != 0 ? 1 : 2].elements()[i];
  }
  return YieldLike(call, all[0], std::move(y), integral);
}

template <typename Predicate, Test kTest>
Operator PredicateOperator(const char* type) {
  return {type, RunPredicate<Predicate, kTest>, 2, 2, "", Operator::kSetsType};
}

}  // namespace

std::vector<Operator> LogicOperators() {
  return {
      PredicateOperator<std::logical_and<>, Arithmetic<Function::kMin>>("And"),
      PredicateOperator<std::logical_or<>, Arithmetic<Function::kMax>>("Or"),
      PredicateOperator<std::not_equal_to<>, Differ>("Xor"),
      PredicateOperator<std::equal_to<>, Opposite<Differ>>("Equal"),
      PredicateOperator<std::less<>, Less>("Less"),
      PredicateOperator<std::less_equal<>, Opposite<Greater>>("LessOrEqual"),
      PredicateOperator<std::greater<>, Greater>("Greater"),
      PredicateOperator<std::greater_equal<>, Opposite<Less>>("GreaterOrEqual"),
      {"Not", RunNot},
      {"Where", RunWhere, 3, 3, "", Operator::kSetsType},
  };
}

}  // namespace sparse_matmul::internal::onnx_import
