#include "tools/import/front/layers/logic.h"

#include <cstddef>
#include <limits>
#include <utility>

#include "layers/model/ops/operations.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/emitter.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/constants.h"

namespace sparse_matmul::internal::importer {
namespace {

using Function = BinaryFunction;

Elements Not(Emitter& emitter, const Elements& x) {
  return emitter.Apply(Function::kSubtract, {Element::Number(1)}, x);
}

bool Holds(Predicate predicate, double a, double b) {
  switch (predicate) {
    case Predicate::kAnd:
      return a != 0 && b != 0;
    case Predicate::kOr:
      return a != 0 || b != 0;
    case Predicate::kNotEqual:
      return a != b;
    case Predicate::kLess:
      return a < b;
    case Predicate::kLessOrEqual:
      return a <= b;
    case Predicate::kGreater:
      return a > b;
    case Predicate::kGreaterOrEqual:
      return a >= b;
    case Predicate::kEqual:
      break;
  }
  return a == b;
}

Elements Emit(Emitter& emitter, Predicate predicate, const Elements& a,
              const Elements& b) {
  switch (predicate) {
    case Predicate::kAnd:
      return emitter.Apply(Function::kMin, a, b);
    case Predicate::kOr:
      return emitter.Apply(Function::kMax, a, b);
    case Predicate::kNotEqual:
      return Not(emitter, emitter.Apply(Function::kEqual, a, b));
    case Predicate::kLess:
      return emitter.Apply(Function::kLess, a, b);
    case Predicate::kLessOrEqual:
      return emitter.Apply(Function::kLessOrEqual, a, b);
    case Predicate::kGreater:
      return emitter.Apply(Function::kLess, b, a);
    case Predicate::kGreaterOrEqual:
      return emitter.Apply(Function::kLessOrEqual, b, a);
    case Predicate::kEqual:
      break;
  }
  return emitter.Apply(Function::kEqual, a, b);
}

Tensor Booleans(const Tensor& model, Elements elements) {
  return WithType(ShapedLike(model, std::move(elements)), IntegerType());
}

}  // namespace

absl::StatusOr<Tensor> ApplyPredicate(const Context& context,
                                      Predicate predicate, const Tensor& left,
                                      const Tensor& right) {
  SM_ASSIGN_OR_RETURN(const auto both, Broadcast(context, {&left, &right}));
  const Elements& a = both[0].elements();
  const Elements& b = both[1].elements();
  if (!AllConstant(a) || !AllConstant(b)) {
    return Booleans(both[0], Emit(context.emitter, predicate, a, b));
  }
  Elements y(a.size());
  for (size_t i = 0; i < y.size(); ++i) {
    y[i] =
        Element::Number(Holds(predicate, a[i].number(), b[i].number()) ? 1 : 0);
  }
  return Booleans(both[0], std::move(y));
}

Tensor LogicalNot(const Context& context, const Tensor& x) {
  return Booleans(x, Not(context.emitter, x.elements()));
}

Tensor IsNan(const Context& context, const Tensor& x) {
  return Booleans(x, Emit(context.emitter, Predicate::kNotEqual, x.elements(),
                          x.elements()));
}

Tensor IsInfinite(const Context& context, const Tensor& x, bool negative,
                  bool positive) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Emitter& e = context.emitter;
  if (!negative && !positive) return Booleans(x, Elements(x.size()));
  const Elements tested = negative && positive
                              ? e.Apply({UnaryFunction::kAbs}, x.elements())
                              : x.elements();
  return Booleans(
      x, e.Apply(Function::kEqual, tested, positive ? kInfinity : -kInfinity));
}

absl::StatusOr<Tensor> ChooseWhere(const Context& context, const Tensor& test,
                                   const Tensor& yes, const Tensor& no) {
  SM_ASSIGN_OR_RETURN(const auto all, Broadcast(context, {&test, &yes, &no}));
  const Elements& condition = all[0].elements();
  if (!AllConstant(condition)) {
    return WithType(
        ShapedLike(all[0], context.emitter.Choose(condition, all[1].elements(),
                                                  all[2].elements())),
        TypeOf(yes));
  }
  Elements y(condition.size());
  for (size_t i = 0; i < y.size(); ++i) {
    y[i] = all[condition[i].number() != 0 ? 1 : 2].elements()[i];
  }
  return WithType(ShapedLike(all[0], std::move(y)), TypeOf(yes));
}

}  // namespace sparse_matmul::internal::importer
