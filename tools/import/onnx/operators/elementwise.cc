// Activations and arithmetic.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/onnx/activations.h"
#include "tools/import/onnx/broadcast.h"
#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

constexpr BinaryFunction kAdd = BinaryFunction::kAdd;
constexpr BinaryFunction kMultiply = BinaryFunction::kMultiply;
constexpr BinaryFunction kDivide = BinaryFunction::kDivide;

const Elements& Operand(const Call& call) { return call.input(0).elements(); }

absl::Status YieldElements(Call& call, Elements elements) {
  return call.Yield(ShapedLike(call.input(0), std::move(elements)));
}

absl::Status RunActivation(Call& call) {
  std::optional<Activation> f = FindActivation(call.node.type);
  if (!f) return Invalid("the operator is not supported");
  if (f->alpha_name != nullptr) {
    f->alpha = static_cast<float>(call.node.Number(f->alpha_name, f->alpha));
  }
  if (f->beta_name != nullptr) {
    f->beta = static_cast<float>(call.node.Number(f->beta_name, f->beta));
  }
  return YieldElements(call, (*f)(call.emitter, Operand(call)));
}

template <UnaryFunction kFunction>
absl::Status RunUnary(Call& call) {
  return YieldElements(call, call.emitter.Apply({kFunction}, Operand(call)));
}

absl::Status RunNeg(Call& call) {
  return YieldElements(call, call.emitter.Apply(kMultiply, Operand(call), -1));
}

absl::Status RunReciprocal(Call& call) {
  return YieldElements(
      call, call.emitter.Apply(kDivide, {Element::Number(1)}, Operand(call)));
}

absl::Status RunClip(Call& call) {
  // So ONNX turns an infinity into the largest float, unless a bound says not.
  constexpr double kLargest = std::numeric_limits<float>::max();
  SM_ASSIGN_OR_RETURN(const double low, call.Number("min", 1, -kLargest));
  SM_ASSIGN_OR_RETURN(const double high, call.Number("max", 2, kLargest));
  return YieldElements(call, Clip(call.emitter, Operand(call), low, high));
}

absl::Status RunGelu(Call& call) {
  Emitter& e = call.emitter;
  const Elements& x = Operand(call);
  const std::string form = call.node.String("approximate", "none");
  Elements curve;
  if (form == "none") {
    curve = e.Apply({UnaryFunction::kErf}, e.Apply(kMultiply, x, M_SQRT1_2));
  } else if (form == "tanh") {
    const double slope = std::sqrt(2 / M_PI);
    const Elements cubic =
        e.Apply(kMultiply, e.Apply(kMultiply, x, x), 0.044715 * slope);
    curve = e.Apply({UnaryFunction::kTanh},
                    e.Apply(kMultiply, x, e.Apply(kAdd, cubic, slope)));
  } else {
    return Invalid(Describe("approximation", form), " is unknown");
  }
  const Elements half = e.Apply(kMultiply, x, 0.5);
  return YieldElements(call, e.Apply(kMultiply, half, e.Apply(kAdd, curve, 1)));
}

absl::Status RunPRelu(Call& call) {
  Emitter& e = call.emitter;
  SM_ASSIGN_OR_RETURN(const auto both, Broadcast(call, call.inputs));
  const Elements& x = both[0].elements();
  const Elements below = e.Apply(
      kMultiply, e.Apply(BinaryFunction::kMinimum, x, 0), both[1].elements());
  const Elements above = e.Apply({UnaryFunction::kRelu}, x);
  return call.Yield(ShapedLike(both[0], e.Apply(kAdd, above, below)));
}

absl::StatusOr<Tensor> CombineAll(const Call& call, BinaryFunction function) {
  Tensor y = call.input(0);
  for (size_t i = 1; i < call.inputs.size(); ++i) {
    SM_RETURN_IF_ERROR(call.emitter.CheckLimits());
    SM_ASSIGN_OR_RETURN(y, Combine(call, function, y, call.input(i)));
  }
  return y;
}

template <BinaryFunction kFunction>
absl::Status RunBinary(Call& call) {
  SM_ASSIGN_OR_RETURN(Tensor y, CombineAll(call, kFunction));
  return call.Yield(std::move(y));
}

absl::Status RunMean(Call& call) {
  SM_ASSIGN_OR_RETURN(const Tensor sum, CombineAll(call, kAdd));
  const auto count = static_cast<double>(call.inputs.size());
  return call.Yield(
      ShapedLike(sum, call.emitter.Apply(kDivide, sum.elements(), count)));
}

absl::Status RunDiv(Call& call) {
  // Constant integers are divided exactly, and never come here.
  if (call.input(0).integral) {
    SM_RETURN_IF_ERROR(call.RequireConstant(0));
    SM_RETURN_IF_ERROR(call.RequireConstant(1));
  }
  return RunBinary<kDivide>(call);
}

absl::Status RunPow(Call& call) {
  Emitter& e = call.emitter;
  SM_ASSIGN_OR_RETURN(const auto both, Broadcast(call, call.inputs));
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
  return call.Yield(ShapedLike(both[0], std::move(y)));
}

// Lines up a scale or zero point with the weights, which it is for all of, for
// each index of one axis of, or for each block along that axis of.
absl::StatusOr<Tensor> AlongWeights(const Call& call, Tensor term) {
  if (term.size() == 1) return term;
  const Shape& shape = call.input(0).shape;
  const int64_t block = call.node.Integer("block_size", 0);
  if (block == 0 && term.rank() != 1) return term;
  SM_ASSIGN_OR_RETURN(const int axis, ResolveAxis(call.node.Integer("axis", 1),
                                                  call.input(0).rank()));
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

// Only of stored weights, which then are floats like any others.
absl::Status RunDequantizeLinear(Call& call) {
  SM_RETURN_IF_ERROR(call.RequireConstant(0));
  Tensor y = call.input(0);
  for (const size_t i : {2, 1}) {
    if (!call.has(i)) continue;
    SM_ASSIGN_OR_RETURN(const Tensor term, AlongWeights(call, call.input(i)));
    SM_ASSIGN_OR_RETURN(
        y,
        Combine(call, i == 2 ? BinaryFunction::kSubtract : kMultiply, y, term));
  }
  return call.Yield(std::move(y));
}

}  // namespace

std::vector<Operator> ElementwiseOperators() {
  constexpr size_t kAny = Operator::kAny;
  return {
      {"Celu", RunActivation, 1, 1, "alpha"},
      {"Elu", RunActivation, 1, 1, "alpha"},
      {"HardSigmoid", RunActivation, 1, 1, "alpha beta"},
      {"HardSwish", RunActivation},
      {"LeakyRelu", RunActivation, 1, 1, "alpha"},
      {"Mish", RunActivation},
      {"Relu", RunActivation},
      {"Selu", RunActivation, 1, 1, "alpha gamma"},
      {"Sigmoid", RunActivation},
      {"Softplus", RunActivation},
      {"Softsign", RunActivation},
      {"Swish", RunActivation, 1, 1, "alpha"},
      {"Tanh", RunActivation},
      {"Gelu", RunGelu, 1, 1, "approximate"},
      {"PRelu", RunPRelu, 2, 2},
      {"Clip", RunClip, 1, 3, "min max"},
      {"Abs", RunUnary<UnaryFunction::kAbs>},
      {"Erf", RunUnary<UnaryFunction::kErf>},
      {"Exp", RunUnary<UnaryFunction::kExp>},
      {"Log", RunUnary<UnaryFunction::kLog>},
      {"Sqrt", RunUnary<UnaryFunction::kSqrt>},
      {"Neg", RunNeg},
      {"Reciprocal", RunReciprocal},
      {"Add", RunBinary<kAdd>, 2, 2},
      {"Sub", RunBinary<BinaryFunction::kSubtract>, 2, 2},
      {"Mul", RunBinary<kMultiply>, 2, 2},
      {"Div", RunDiv, 2, 2},
      {"Pow", RunPow, 2, 2},
      {"Sum", RunBinary<kAdd>, 1, kAny},
      {"Min", RunBinary<BinaryFunction::kMinimum>, 1, kAny},
      {"Max", RunBinary<BinaryFunction::kMaximum>, 1, kAny},
      {"Mean", RunMean, 1, kAny},
      {"DequantizeLinear", RunDequantizeLinear, 2, 3,
       "axis block_size output_dtype", Operator::kSetsType},
  };
}

}  // namespace sparse_matmul::internal::onnx_import
