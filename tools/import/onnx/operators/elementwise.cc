// Activations and arithmetic.

#include "tools/import/front/layers/elementwise.h"

#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "layers/model/ops/operations.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/activations.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/integers.h"
#include "tools/import/onnx/operators.h"

namespace sparse_matmul::internal::importer::onnx_reader {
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
  return YieldElements(call, (*f)(call.context.emitter, Operand(call)));
}

template <UnaryFunction kFunction>
absl::Status RunUnary(Call& call) {
  return YieldElements(call,
                       call.context.emitter.Apply({kFunction}, Operand(call)));
}

absl::Status RunNeg(Call& call) {
  return YieldElements(
      call, call.context.emitter.Apply(kMultiply, Operand(call), -1));
}

absl::Status RunReciprocal(Call& call) {
  return YieldElements(call, call.context.emitter.Apply(
                                 kDivide, {Element::Number(1)}, Operand(call)));
}

absl::Status RunClip(Call& call) {
  // So ONNX turns an infinity into the largest float, unless a bound says not.
  constexpr double kLargest = std::numeric_limits<float>::max();
  const auto is_computed = [&](size_t i) {
    return call.has(i) && !call.input(i).is_constant();
  };
  if (is_computed(1) || is_computed(2)) {
    const auto bound = [&](size_t i, double otherwise) {
      return call.has(i) ? call.input(i)
                         : Tensor({}, {Element::Number(otherwise)});
    };
    SM_ASSIGN_OR_RETURN(const Tensor raised,
                        Combine(call.context, BinaryFunction::kMaximum,
                                call.input(0), bound(1, -kLargest)));
    return call.Yield(Combine(call.context, BinaryFunction::kMinimum, raised,
                              bound(2, kLargest)));
  }
  SM_ASSIGN_OR_RETURN(const double low, call.Number("min", 1, -kLargest));
  SM_ASSIGN_OR_RETURN(const double high, call.Number("max", 2, kLargest));
  return YieldElements(call,
                       Clip(call.context.emitter, Operand(call), low, high));
}

absl::Status RunGelu(Call& call) {
  const std::string form = call.node.String("approximate", "none");
  if (form != "none" && form != "tanh") {
    return Invalid(Describe("approximation", form), " is unknown");
  }
  const auto gelu = form == "none" ? Gelu : GeluByTanh;
  return YieldElements(call, gelu(call.context.emitter, Operand(call)));
}

absl::Status RunPRelu(Call& call) {
  return call.Yield(PRelu(call.context, call.input(0), call.input(1)));
}

template <BinaryFunction kFunction>
absl::Status RunBinary(Call& call) {
  return call.Yield(CombineAll(call.context, kFunction, call.inputs));
}

absl::Status RunMean(Call& call) {
  SM_ASSIGN_OR_RETURN(const Tensor sum,
                      CombineAll(call.context, kAdd, call.inputs));
  const auto count = static_cast<double>(call.inputs.size());
  return call.Yield(ShapedLike(
      sum, call.context.emitter.Apply(kDivide, sum.elements(), count)));
}

absl::Status RunDiv(Call& call) {
  if (!call.input(0).integral) return RunBinary<kDivide>(call);
  return call.Yield(Quotient(call.context, call.input(0), call.input(1)));
}

absl::Status RunPow(Call& call) {
  return call.Yield(RaiseToPower(call.context, call.input(0), call.input(1)));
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
      {"Sin", RunUnary<UnaryFunction::kSin>},
      {"Cos", RunUnary<UnaryFunction::kCos>},
      {"Atan", RunUnary<UnaryFunction::kAtan>},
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
  };
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
