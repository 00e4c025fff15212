#include "tools/import/front/layers/elementwise.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/emitter.h"
#include "tools/import/front/layers/broadcast.h"

namespace sparse_matmul::internal::importer {
namespace {

constexpr BinaryFunction kAdd = BinaryFunction::kAdd;
constexpr BinaryFunction kMultiply = BinaryFunction::kMultiply;

// Lines up a scale or zero point with the weights, which it is for all of, for
// each index of one axis of, or for each block along that axis of.
absl::StatusOr<Tensor> AlongWeights(const Tensor& weights, Tensor term,
                                    const DequantizeOptions& options) {
  if (term.size() == 1) return term;
  const Shape& shape = weights.shape;
  const int64_t block = options.block;
  if (block == 0 && term.rank() != 1) return term;
  SM_ASSIGN_OR_RETURN(const int axis,
                      ResolveAxis(options.axis, weights.rank()));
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

absl::StatusOr<Tensor> Dequantize(const Context& context, const Tensor& weights,
                                  const Tensor& scale, const Tensor* zero_point,
                                  const DequantizeOptions& options) {
  Tensor y = weights;
  if (zero_point != nullptr) {
    SM_ASSIGN_OR_RETURN(const Tensor zeros,
                        AlongWeights(weights, *zero_point, options));
    SM_ASSIGN_OR_RETURN(y,
                        Combine(context, BinaryFunction::kSubtract, y, zeros));
  }
  SM_ASSIGN_OR_RETURN(const Tensor scales,
                      AlongWeights(weights, scale, options));
  return Combine(context, kMultiply, y, scales);
}

}  // namespace sparse_matmul::internal::importer
