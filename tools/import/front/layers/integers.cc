#include "tools/import/front/layers/integers.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/constants.h"
#include "tools/import/front/layers/runs.h"
#include "tools/import/front/time/time_axis.h"

namespace sparse_matmul::internal::importer {
namespace {

using F = BinaryFunction;

Elements Truncate(Emitter& e, const Elements& x) {
  return e.Apply({UnaryFunction::kTruncate}, x);
}

void RequireWithin(Emitter& e, const Elements& x, double least, double most) {
  const Unary clip{UnaryFunction::kClip, static_cast<float>(least),
                   static_cast<float>(most)};
  e.Require(e.Apply(F::kEqual, e.Apply(clip, x), x));
}

// Row r of `table` is [r * size, (r + 1) * size). Gives one element of each.
Elements Column(Emitter& e, const Elements& table, int64_t size,
                Element index) {
  const int64_t most = kMaxDimension / size * size;
  const auto total = static_cast<int64_t>(table.size());
  Elements column;
  for (int64_t first = 0; first < total; first += most) {
    const Elements rows(table.begin() + first,
                        table.begin() + std::min(first + most, total));
    const Elements picked = e.Select(rows, Elements(rows.size() / size, index));
    column.insert(column.end(), picked.begin(), picked.end());
  }
  return column;
}

}  // namespace

bool IsComputedInteger(const Tensor& x) {
  return x.integral && !x.integer_type.is_boolean() && !x.is_constant();
}

void RequireInRange(Emitter& emitter, const Tensor& x) {
  const IntegerType type = x.integer_type;
  const double span = std::ldexp(1, type.bits - (type.is_signed ? 1 : 0));
  RequireWithin(emitter, x.elements(),
                type.is_signed ? std::max(-span, 1 - kExactIntegers) : 0,
                std::min(span, kExactIntegers) - 1);
}

void RequireInteger(Emitter& emitter, const Tensor& x) {
  RequireInRange(emitter, x);
  emitter.Require(
      emitter.Apply(F::kEqual, Truncate(emitter, x.elements()), x.elements()));
}

Elements Floor(Emitter& emitter, const Elements& x) {
  const Elements whole = Truncate(emitter, x);
  return emitter.Apply(F::kSubtract, whole, emitter.Apply(F::kLess, x, whole));
}

Elements Ceil(Emitter& emitter, const Elements& x) {
  const Elements whole = Truncate(emitter, x);
  return emitter.Apply(F::kAdd, whole, emitter.Apply(F::kLess, whole, x));
}

Elements RoundHalfToEven(Emitter& emitter, const Elements& x) {
  Emitter& e = emitter;
  const Elements whole = Truncate(e, x);
  const Elements rest =
      e.Apply({UnaryFunction::kAbs}, e.Apply(F::kSubtract, x, whole));
  const Elements half = e.Apply(F::kMultiply, whole, 0.5);
  const Elements middle = {Element::Number(0.5)};
  const Elements away = e.Choose(e.Apply(F::kEqual, half, Truncate(e, half)),
                                 e.Apply(F::kLess, middle, rest),
                                 e.Apply(F::kLessOrEqual, middle, rest));
  return e.Apply(F::kAdd, whole, e.Apply(F::kMultiply, away, Sign(e, x)));
}

Elements Sign(Emitter& emitter, const Elements& x) {
  Emitter& e = emitter;
  const Elements sign = e.Apply(F::kSubtract, e.Apply(F::kLess, Elements(1), x),
                                e.Apply(F::kLess, x, 0.0));
  return e.Choose(e.Apply(F::kEqual, x, x), sign, x);
}

absl::StatusOr<Tensor> Quotient(const Context& context, const Tensor& a,
                                const Tensor& b) {
  SM_ASSIGN_OR_RETURN(const Tensor ratio, Combine(context, F::kDivide, a, b));
  return ShapedLike(ratio, Truncate(context.emitter, ratio.elements()));
}

absl::StatusOr<Tensor> Remainder(const Context& context, const Tensor& a,
                                 const Tensor& b, bool like_divisor) {
  Emitter& e = context.emitter;
  SM_ASSIGN_OR_RETURN(const auto both, Broadcast(context, {&a, &b}));
  const Elements& divisor = both[1].elements();
  SM_ASSIGN_OR_RETURN(const Tensor times, Quotient(context, both[0], both[1]));
  Elements rest = e.Apply(F::kSubtract, both[0].elements(),
                          e.Apply(F::kMultiply, times.elements(), divisor));
  if (like_divisor) {
    const Elements opposed =
        e.Apply(F::kLess, e.Apply(F::kMultiply, rest, divisor), 0.0);
    rest = e.Apply(F::kAdd, rest, e.Apply(F::kMultiply, opposed, divisor));
  }
  return ShapedLike(both[0], std::move(rest));
}

absl::StatusOr<Tensor> PlaceOfExtreme(const Context& context, const Tensor& x,
                                      int axis, const ExtremeOptions& options) {
  Emitter& e = context.emitter;
  SM_ASSIGN_OR_RETURN(const Runs runs, Runs::Over(context, x, {axis}));
  const int64_t size = runs.length();
  const Elements scores =
      e.Apply(F::kMultiply, runs.elements(), options.least ? -1 : 1);
  const Elements is_best = e.Apply(
      F::kEqual, scores, runs.Spread(runs.Reduce(Reduction::kMaximum, scores)));
  // Among the best, the one that is wanted has the highest rank.
  Elements ranks(scores.size());
  for (int64_t i = 0; i < x.size(); ++i)
    ranks[i] = Element::Integer(options.last ? i % size + 1 : size - i % size);
  const Elements rank =
      runs.Reduce(Reduction::kMax, e.Apply(F::kMultiply, is_best, ranks));
  RequireWithin(e, rank, 1, static_cast<double>(size));

  Tensor y = ShapedLike(
      x, options.last ? e.Apply(F::kSubtract, rank, 1)
                      : e.Apply(F::kSubtract, {Element::Integer(size)}, rank));
  y.shape[axis] = 1;
  if (!options.keep_axis) {
    y.shape.erase(y.shape.begin() + axis);
    if (y.time && y.time->axis > axis) --y.time->axis;
  }
  return WithType(std::move(y), kInt64);
}

absl::StatusOr<Tensor> LookUp(const Context& context, const Tensor& x, int axis,
                              const Tensor& indices) {
  Emitter& e = context.emitter;
  if (x.has_time_on(axis) || (x.time && indices.time))
    return MixesSteps("it picks steps of the time axis by their number");
  if (x.size() == 0 || indices.size() == 0)
    return Invalid("its input is empty");
  if (AnyLength(x.elements())) return UsesLength();
  const int64_t size = x.shape[axis];
  SM_RETURN_IF_ERROR(CheckShape({size}, kMaxDimension));
  SM_RETURN_IF_ERROR(context.CheckSize({x.size() / size, indices.size()}));
  const Elements& given = indices.elements();
  RequireWithin(e, given, -static_cast<double>(size),
                static_cast<double>(size - 1));
  const Elements from_start =
      e.Apply(F::kAdd, given,
              e.Apply(F::kMultiply, e.Apply(F::kLess, given, 0.0),
                      static_cast<double>(size)));

  SM_ASSIGN_OR_RETURN(const Runs runs, Runs::Over(context, x, {axis}));
  Elements picked;  // [indices, the axes before, the axes after]
  for (const Element index : from_start) {
    const Elements column = Column(e, runs.elements(), size, index);
    picked.insert(picked.end(), column.begin(), column.end());
    SM_RETURN_IF_ERROR(e.CheckLimits());
  }
  const int64_t inner = Strides(x.shape)[axis];
  const int64_t each = x.size() / size;
  Shape shape = x.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(),
               indices.shape.end());
  SM_RETURN_IF_ERROR(context.CheckSize(shape));
  std::optional<TimeAxis> time = x.time;
  if (time && time->axis > axis) time->axis += indices.rank() - 1;
  if (indices.time) {
    time = indices.time;
    time->axis += axis;
  }
  return Tensor(shape,
                Pick(picked, {Steps(each / inner, inner),
                              Steps(indices.size(), each), Steps(inner, 1)}),
                time);
}

}  // namespace sparse_matmul::internal::importer
