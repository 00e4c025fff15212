#include "tools/import/front/layers/elementwise.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "numerics/platform/status_macros.h"
#include "tools/import/front/emitter.h"
#include "tools/import/front/layers/broadcast.h"

namespace sparse_matmul::internal::importer {
namespace {

constexpr BinaryFunction kAdd = BinaryFunction::kAdd;
constexpr BinaryFunction kMultiply = BinaryFunction::kMultiply;

}  // namespace

absl::StatusOr<Tensor> CombineAll(const Context& context,
                                  BinaryFunction function,
                                  const LayerInputs& inputs) {
  Tensor y = *inputs[0];
  for (size_t i = 1; i < inputs.size(); ++i) {
    SM_RETURN_IF_ERROR(context.emitter.CheckLimits());
    SM_ASSIGN_OR_RETURN(y, Combine(context, function, y, *inputs[i]));
  }
  return y;
}

absl::StatusOr<Tensor> PRelu(const Context& context, const Tensor& input,
                             const Tensor& slopes) {
  Emitter& e = context.emitter;
  SM_ASSIGN_OR_RETURN(const auto both, Broadcast(context, {&input, &slopes}));
  const Elements& x = both[0].elements();
  const auto is_gentle = [](Element slope) {
    return slope.is_constant() && std::abs(slope.number()) <= 1 &&
           !slope.is_zero();
  };
  const Elements& all = slopes.elements();
  if (all.size() == 1 && all[0].is_constant() &&
      std::isfinite(all[0].number())) {
    const auto slope = static_cast<float>(all[0].number());
    return ShapedLike(both[0], e.Apply({UnaryFunction::kLeakyRelu, slope}, x));
  }
  if (std::all_of(all.begin(), all.end(), is_gentle)) {
    return ShapedLike(both[0],
                      e.Apply(BinaryFunction::kMax, x,
                              e.Apply(kMultiply, x, both[1].elements())));
  }
  const Elements below = e.Apply(
      kMultiply, e.Apply(BinaryFunction::kMinimum, x, 0), both[1].elements());
  const Elements above = e.Apply({UnaryFunction::kRelu}, x);
  return ShapedLike(both[0], e.Apply(kAdd, above, below));
}

absl::StatusOr<Tensor> RaiseToPower(const Context& context, const Tensor& base,
                                    const Tensor& exponent) {
  Emitter& e = context.emitter;
  SM_ASSIGN_OR_RETURN(const auto both, Broadcast(context, {&base, &exponent}));
  const Elements& x = both[0].elements();
  const Elements& powers = both[1].elements();
  const auto is = [&](double power) {
    return std::count(powers.begin(), powers.end(), Element::Number(power)) ==
           both[1].size();
  };
  Elements y;
  if (is(2)) {
    y = e.Apply(kMultiply, x, x);
  } else if (is(3)) {
    y = e.Apply(kMultiply, x, e.Apply(kMultiply, x, x));
  } else if (is(0.5)) {
    y = e.Apply({UnaryFunction::kSqrt}, x);
  } else {
    y = e.Apply(BinaryFunction::kPower, x, powers);
  }
  return ShapedLike(both[0], std::move(y));
}

}  // namespace sparse_matmul::internal::importer
