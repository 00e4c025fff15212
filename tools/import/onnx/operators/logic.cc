// Comparisons, booleans and Where. On constants they are folded. A model has no
// booleans, so on anything else they give and take 0 and 1.

#include <cstddef>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "numerics/platform/status_macros.h"
#include "tools/import/onnx/broadcast.h"
#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

using Function = BinaryFunction;

Elements Not(Emitter& emitter, const Elements& x) {
  return emitter.Apply(Function::kSubtract, {Element::Number(1)}, x);
}

using Test = Elements (*)(Emitter&, const Elements&, const Elements&);

template <Function kFunction>
Elements Plain(Emitter& emitter, const Elements& a, const Elements& b) {
  return emitter.Apply(kFunction, a, b);
}

template <Function kFunction>
Elements Swapped(Emitter& emitter, const Elements& a, const Elements& b) {
  return emitter.Apply(kFunction, b, a);
}

Elements Differ(Emitter& emitter, const Elements& a, const Elements& b) {
  return Not(emitter, emitter.Apply(Function::kEqual, a, b));
}

absl::Status YieldLike(Call& call, const Tensor& model, Elements elements,
                       bool integral) {
  Tensor y = ShapedLike(model, std::move(elements));
  y.integral = integral;
  return call.Yield(std::move(y));
}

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

absl::Status RunIsNan(Call& call) {
  const Tensor& x = call.input(0);
  return YieldLike(call, x, Differ(call.emitter, x.elements(), x.elements()),
                   true);
}

absl::Status RunIsInf(Call& call) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Emitter& e = call.emitter;
  const Tensor& x = call.input(0);
  const bool negative = call.node.Integer("detect_negative", 1) != 0;
  const bool positive = call.node.Integer("detect_positive", 1) != 0;
  if (!negative && !positive)
    return YieldLike(call, x, Elements(x.size()), true);
  const Elements tested = negative && positive
                              ? e.Apply({UnaryFunction::kAbs}, x.elements())
                              : x.elements();
  return YieldLike(
      call, x,
      e.Apply(Function::kEqual, tested, positive ? kInfinity : -kInfinity),
      true);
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
        call.emitter.Choose(condition, all[1].elements(), all[2].elements()),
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
      PredicateOperator<std::logical_and<>, Plain<Function::kMin>>("And"),
      PredicateOperator<std::logical_or<>, Plain<Function::kMax>>("Or"),
      PredicateOperator<std::not_equal_to<>, Differ>("Xor"),
      PredicateOperator<std::equal_to<>, Plain<Function::kEqual>>("Equal"),
      PredicateOperator<std::less<>, Plain<Function::kLess>>("Less"),
      PredicateOperator<std::less_equal<>, Plain<Function::kLessOrEqual>>(
          "LessOrEqual"),
      PredicateOperator<std::greater<>, Swapped<Function::kLess>>("Greater"),
      PredicateOperator<std::greater_equal<>, Swapped<Function::kLessOrEqual>>(
          "GreaterOrEqual"),
      {"Not", RunNot},
      {"IsNaN", RunIsNan, 1, 1, "", Operator::kSetsType},
      {"IsInf", RunIsInf, 1, 1, "detect_negative detect_positive",
       Operator::kSetsType},
      {"Where", RunWhere, 3, 3, "", Operator::kSetsType},
  };
}

}  // namespace sparse_matmul::internal::onnx_import
