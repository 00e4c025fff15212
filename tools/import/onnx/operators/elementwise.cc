// Activations and arithmetic.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "platform/errors.h"
#include "platform/status_macros.h"
#include "tools/import/onnx/activations.h"
#include "tools/import/onnx/broadcast.h"
#include "tools/import/onnx/fold.h"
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
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  SM_ASSIGN_OR_RETURN(const double low, call.Number("min", 1, -kInfinity));
  SM_ASSIGN_OR_RETURN(const double high, call.Number("max", 2, kInfinity));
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
  const Elements below = e.Apply(kMultiply, e.Apply(BinaryFunction::kMin, x, 0),
                                 both[1].elements());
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
  if (!call.input(0).integral) return RunBinary<kDivide>(call);
  SM_RETURN_IF_ERROR(call.RequireConstant(0));
  SM_RETURN_IF_ERROR(call.RequireConstant(1));
  SM_ASSIGN_OR_RETURN(const auto both, Broadcast(call, call.inputs));
  Elements y = both[0].elements();
  for (size_t i = 0; i < y.size(); ++i) {
    const Element divisor = both[1].elements()[i];
    if (divisor.number() == 0) return Invalid("it divides an integer by zero");
    y[i] = Like(divisor.is_length() ? divisor : y[i],
                std::trunc(y[i].number() / divisor.number()));
  }
  return call.Yield(ShapedLike(both[0], std::move(y)));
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

// Only of stored weights, which then are floats like any others.
absl::Status RunDequantizeLinear(Call& call) {
  SM_RETURN_IF_ERROR(call.RequireConstant(0));
  Tensor y = call.input(0);
  for (const size_t i : {2, 1}) {
    if (!call.has(i)) continue;
    Tensor term = call.input(i);
    if (term.rank() == 1 && term.size() > 1) {
      SM_ASSIGN_OR_RETURN(const int axis,
                          ResolveAxis(call.node.Integer("axis", 1), y.rank()));
      term.shape.resize(y.rank() - axis, 1);
    }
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
      {"Min", RunBinary<BinaryFunction::kMin>, 1, kAny},
      {"Max", RunBinary<BinaryFunction::kMax>, 1, kAny},
      {"Mean", RunMean, 1, kAny},
      {"DequantizeLinear", RunDequantizeLinear, 2, 3, "axis",
       Operator::kSetsType},
  };
}

}  // namespace sparse_matmul::internal::onnx_import
