#include "tools/import/front/layers/constants.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "layers/model/ops/operations.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/integers.h"
#include "tools/import/front/passes/fold_constants.h"
#include "tools/import/front/time/length.h"
#include "tools/import/front/time/time_axis.h"

namespace sparse_matmul::internal::importer {
namespace {

// It has an element for each frame, which no step knows.
absl::StatusOr<Tensor> RangeOverTime(const Context& context, Element start,
                                     Element limit, Element delta) {
  if (delta != Element::Number(1)) return UsesLength();
  SM_ASSIGN_OR_RETURN(
      const FrameShape frame,
      SplitOffTime({FoldConstants(BinaryFunction::kSubtract, limit, start)}));
  SM_RETURN_IF_ERROR(context.CheckSize(frame.shape));
  const Elements unknown(frame.shape[0], Element::Symbolic(Symbol::kUnknown));
  return Tensor(frame.shape, unknown, frame.time);
}

absl::StatusOr<Element> CastToInteger(Element x, IntegerType type) {
  if (x.is_integer()) return type.Wrap(x.exact());
  if (x.is_length()) {
    if (type.is_boolean()) {
      if (x.symbol() == Symbol::kHasNextTurn) return x;
      return FoldConstants(BinaryFunction::kSubtract, Element::Number(1),
                           LengthIsEqual(x, Element()));
    }
    return type.bits >= 32 && type.is_signed
               ? x
               : Element::Symbolic(Symbol::kUnknown);
  }
  if (type.is_boolean()) return Element::Number(1);
  const double number = x.number();
  if (number >= -0x1p63 && number < 0x1p63) {
    return type.Wrap(static_cast<int64_t>(number));
  }
  if (number > 0 && number < 0x1p64 && !type.is_signed) {
    return type.Wrap(static_cast<uint64_t>(number));
  }
  return Invalid("no integer holds ", number);
}

}  // namespace

std::optional<IntegerType> TypeOf(const Tensor& x) {
  return x.integral ? std::optional(x.integer_type) : std::nullopt;
}

Tensor WithType(Tensor tensor, std::optional<IntegerType> type) {
  tensor.integral = type.has_value();
  tensor.integer_type = type.value_or(IntegerType{});
  return tensor;
}

absl::StatusOr<Tensor> Cast(const Context& context, const Tensor& x,
                            std::optional<IntegerType> type) {
  if (!type ||
      (x.integral && x.integer_type.is_boolean() && !x.is_constant())) {
    return WithType(x, type);
  }
  if (!type->is_boolean() && !x.is_constant()) {
    Tensor y = WithType(x, type);
    if (!x.integral) {
      y.data = std::make_shared<const Elements>(
          context.emitter.Apply({UnaryFunction::kTruncate}, x.elements()));
    }
    y.pad_frame = nullptr;
    RequireInRange(context.emitter, y);
    return y;
  }
  if (!x.is_constant()) {
    const Elements is_zero =
        context.emitter.Apply(BinaryFunction::kEqual, x.elements(), 0.0);
    const Elements truths = context.emitter.Apply(
        BinaryFunction::kSubtract, {Element::Number(1)}, is_zero);
    return WithType(ShapedLike(x, truths), type);
  }
  Elements elements = x.elements();
  for (Element& element : elements) {
    SM_ASSIGN_OR_RETURN(element, CastToInteger(element, *type));
  }
  return WithType(ShapedLike(x, std::move(elements)), type);
}

absl::StatusOr<Tensor> Fill(const Context& context, const Elements& sizes,
                            const Tensor& value) {
  SM_ASSIGN_OR_RETURN(const FrameShape frame, SplitOffTime(sizes));
  SM_RETURN_IF_ERROR(context.CheckSize(frame.shape));
  if (value.size() != 1) return Invalid("its value must be one number");
  Tensor filled(frame.shape, Elements(Count(frame.shape), value.elements()[0]),
                frame.time);
  filled.pad_frame = filled.data;
  return WithType(std::move(filled), TypeOf(value));
}

absl::StatusOr<Tensor> MakeRange(const Context& context, Element start,
                                 Element limit, Element delta) {
  if (delta.is_zero()) return Invalid("its delta is zero");
  if (AnyLength({start, limit, delta}))
    return RangeOverTime(context, start, limit, delta);
  const bool exact =
      start.is_integer() && limit.is_integer() && delta.is_integer();
  const double span = exact ? static_cast<double>(limit.exact() - start.exact())
                            : limit.number() - start.number();
  const int64_t count =
      std::max<int64_t>(ToInteger(std::ceil(span / delta.number())), 0);
  SM_RETURN_IF_ERROR(context.CheckSize({count}));
  Elements range(count);
  for (int64_t i = 0; i < count; ++i) {
    range[i] = exact ? Element::Integer(start.exact() + i * delta.exact())
                     : Element::Number(start.number() +
                                       static_cast<double>(i) * delta.number());
  }
  return Tensor({count}, std::move(range));
}

Tensor MapConstants(const Tensor& x, double (*function)(double)) {
  Elements elements = x.elements();
  for (Element& element : elements) {
    if (!element.is_length())
      element = Element::Number(function(element.number()));
  }
  return ShapedLike(x, std::move(elements));
}

absl::StatusOr<Tensor> ModuloOfConstants(const Context& context,
                                         const Tensor& dividend,
                                         const Tensor& divisor,
                                         bool like_divisor) {
  const auto remainder = [&](Element a, Element b) {
    double rest = std::fmod(a.number(), b.number());
    if (like_divisor && rest * b.number() < 0) rest += b.number();
    return Element::Number(rest);
  };
  SM_ASSIGN_OR_RETURN(const auto both,
                      Broadcast(context, {&dividend, &divisor}));
  Elements y = both[0].elements();
  std::transform(y.begin(), y.end(), both[1].elements().begin(), y.begin(),
                 remainder);
  return ShapedLike(both[0], std::move(y));
}

}  // namespace sparse_matmul::internal::importer
