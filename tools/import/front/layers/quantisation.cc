#include "tools/import/front/layers/quantisation.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/activations.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/integers.h"

namespace sparse_matmul::internal::importer {
namespace {

// Lines up a scale or zero point with `x`, which it is for all of, for
// each index of one axis of, or for each block along that axis of.
absl::StatusOr<Tensor> LineUp(const Tensor& x, Tensor term,
                              const Quantisation& how) {
  if (term.size() == 1) return Tensor({}, term.elements());
  const Shape& shape = x.shape;
  const int64_t block = how.block;
  if (block == 0 && term.rank() != 1) return term;
  SM_ASSIGN_OR_RETURN(const int axis, ResolveAxis(how.axis, x.rank()));
  if (block == 0) {
    term.shape.resize(shape.size() - axis, 1);
    return term;
  }
  Shape blocks = shape;
  if (block > 0) blocks[axis] = (shape[axis] - 1) / block + 1;
  if (block < 0 || term.shape != blocks) {
    return Invalid("its blocks of ", block, " do not fit shapes ",
                   ShapeName(shape), " and ", ShapeName(term.shape));
  }
  Offsets offsets = OffsetsOf(blocks);
  const int64_t stride = Strides(blocks)[axis];
  offsets[axis].resize(shape[axis]);
  for (int64_t i = 0; i < shape[axis]; ++i)
    offsets[axis][i] = i / block * stride;
  return Pick(term, offsets);
}

// A scale and a zero point for each element of a tensor.
struct Terms {
  Elements scales;
  Elements zero_points;
};

absl::StatusOr<Elements> Spread(const Context& context, const Tensor& x,
                                const Tensor* term, double otherwise,
                                const Quantisation& how) {
  if (term == nullptr) return Elements(x.size(), Element::Number(otherwise));
  SM_ASSIGN_OR_RETURN(const Tensor lined_up, LineUp(x, *term, how));
  SM_ASSIGN_OR_RETURN(const auto both, Broadcast(context, {&x, &lined_up}));
  if (!term->is_constant() || both[1].shape != x.shape) {
    return Invalid("its scale and zero point must be constants that fit shape ",
                   ShapeName(x.shape));
  }
  return both[1].elements();
}

absl::StatusOr<Terms> TermsFor(const Context& context, const Tensor& x,
                               const Quantisation& how) {
  Terms terms;
  SM_ASSIGN_OR_RETURN(terms.scales, Spread(context, x, how.scale, 1, how));
  SM_ASSIGN_OR_RETURN(terms.zero_points,
                      Spread(context, x, how.zero_point, 0, how));
  return terms;
}

float AsFloat(Element constant) {
  return static_cast<float>(constant.number());
}

Interval IntegersOf(IntegerType type) { return RangeOf(type, 1, 0); }

// Each element of `x`, within the range of its own scale and zero point.
Elements ClampEach(const Context& context, const Elements& x,
                   const Terms& terms, IntegerType type) {
  Elements lows(x.size());
  Elements highs(x.size());
  for (size_t i = 0; i < x.size(); ++i) {
    const Interval range =
        RangeOf(type, AsFloat(terms.scales[i]), terms.zero_points[i].number());
    lows[i] = Element::Number(range.low);
    highs[i] = Element::Number(range.high);
  }
  if (lows == Elements(x.size(), lows[0]) &&
      highs == Elements(x.size(), highs[0]))
    return Clamp(context, x, {AsFloat(lows[0]), AsFloat(highs[0])});
  Emitter& e = context.emitter;
  return e.Apply(BinaryFunction::kMinimum,
                 e.Apply(BinaryFunction::kMaximum, x, lows), highs);
}

// The places of the elements that are not constant.
std::vector<int64_t> ComputedPlaces(const Elements& x) {
  std::vector<int64_t> places;
  for (size_t i = 0; i < x.size(); ++i) {
    if (!x[i].is_constant()) places.push_back(static_cast<int64_t>(i));
  }
  return places;
}

void Put(const Elements& some, const std::vector<int64_t>& places,
         Elements& all) {
  for (size_t i = 0; i < places.size(); ++i) all[places[i]] = some[i];
}

Elements QuantizeComputed(const Context& context, const Elements& x,
                          const Terms& terms, IntegerType type) {
  constexpr int kLeastBitsToSkipRounding = 8;
  Emitter& e = context.emitter;
  const Elements steps =
      RoundHalfToEven(e, e.Apply(BinaryFunction::kDivide, x, terms.scales));
  const Interval range = IntegersOf(type);
  Elements integers =
      Clip(e, e.Apply(BinaryFunction::kAdd, steps, terms.zero_points),
           range.low, range.high);
  if (type.bits < kLeastBitsToSkipRounding) return integers;
  const Elements reals = ClampEach(context, x, terms, type);
  for (size_t i = 0; i < x.size(); ++i) {
    context.findings.quantised[integers[i]] = {reals[i], terms.scales[i],
                                               terms.zero_points[i]};
  }
  return integers;
}

}  // namespace

Interval RangeOf(IntegerType type, float scale, double zero_point) {
  const double count = std::ldexp(1, type.bits);
  const double lowest = type.is_signed ? -count / 2 : 0;
  const float first = static_cast<float>(lowest - zero_point) * scale;
  const float last =
      static_cast<float>(lowest + count - 1 - zero_point) * scale;
  return {std::min(first, last), std::max(first, last)};
}

Elements Clamp(const Context& context, const Elements& x, Interval range) {
  context.findings.has_clamps = true;
  Elements y = x;
  for (Element& each : y) {
    if (each.is_constant())
      each = Element::Number(std::clamp(AsFloat(each), range.low, range.high));
  }
  const std::vector<int64_t> places = ComputedPlaces(x);
  Put(Clip(context.emitter, Pick(x, {places}), range.low, range.high), places,
      y);
  return y;
}

absl::StatusOr<Tensor> Quantize(const Context& context, const Tensor& x,
                                const Quantisation& how, IntegerType type) {
  SM_ASSIGN_OR_RETURN(const Terms terms, TermsFor(context, x, how));
  const Interval range = IntegersOf(type);
  Elements integers = x.elements();
  for (size_t i = 0; i < integers.size(); ++i) {
    const float scale = AsFloat(terms.scales[i]);
    if (scale == 0 || !std::isfinite(scale))
      return Invalid("its scale is ", scale);
    if (!integers[i].is_constant()) continue;
    // In float32, since a quotient that is nearly a tie may round either way.
    const float steps = std::nearbyint(AsFloat(integers[i]) / scale);
    integers[i] = Element::Number(std::clamp(
        steps + AsFloat(terms.zero_points[i]), range.low, range.high));
  }
  const std::vector<int64_t> places = ComputedPlaces(integers);
  if (!places.empty()) {
    context.findings.rounds_inputs |= type.bits <= 8;
    Put(QuantizeComputed(
            context, Pick(integers, {places}),
            {Pick(terms.scales, {places}), Pick(terms.zero_points, {places})},
            type),
        places, integers);
  }
  Tensor y = ShapedLike(x, std::move(integers));
  y.integral = places.empty();
  y.integer_type = type;
  return y;
}

absl::StatusOr<Tensor> Dequantize(const Context& context,
                                  const Tensor& integers,
                                  const Quantisation& how) {
  SM_ASSIGN_OR_RETURN(const Terms terms, TermsFor(context, integers, how));
  const auto& known = context.findings.quantised;
  Elements y = integers.elements();
  std::vector<int64_t> rest;
  for (size_t i = 0; i < y.size(); ++i) {
    const Element scale = terms.scales[i];
    const Element zero_point = terms.zero_points[i];
    if (y[i].is_constant()) {
      y[i] = Element::Number(
          static_cast<float>(y[i].number() - zero_point.number()) *
          AsFloat(scale));
    } else if (const auto found = known.find(y[i]);
               found != known.end() && found->second.scale == scale &&
               found->second.zero_point == zero_point) {
      y[i] = found->second.real;
    } else {
      rest.push_back(static_cast<int64_t>(i));
    }
  }
  Emitter& e = context.emitter;
  const Elements steps = e.Apply(BinaryFunction::kSubtract, Pick(y, {rest}),
                                 Pick(terms.zero_points, {rest}));
  Put(e.Apply(BinaryFunction::kMultiply, steps, Pick(terms.scales, {rest})),
      rest, y);
  return ShapedLike(integers, std::move(y));
}

}  // namespace sparse_matmul::internal::importer
