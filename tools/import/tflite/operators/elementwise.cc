// Activations, arithmetic, logic and casts.

#include "tools/import/front/layers/elementwise.h"

#include <memory>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/activations.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/constants.h"
#include "tools/import/front/layers/integers.h"
#include "tools/import/front/layers/logic.h"
#include "tools/import/tflite/call.h"

namespace sparse_matmul::internal::importer::tflite_reader {
namespace {

using B = BinaryFunction;
using U = UnaryFunction;

template <Elements (*kFunction)(Emitter&, const Elements&)>
absl::Status RunMap(Call& call) {
  const Tensor& x = call.input(0);
  return call.Yield(
      ShapedLike(x, kFunction(call.context.emitter, x.elements())));
}

template <U kFunction, int kAlpha = 0, int kBeta = 0>
Elements Plain(Emitter& e, const Elements& x) {
  return e.Apply({kFunction, kAlpha, kBeta}, x);
}

Elements Same(Emitter& /*e*/, const Elements& x) { return x; }
Elements Negate(Emitter& e, const Elements& x) {
  return e.Apply(B::kMultiply, x, -1);
}
Elements Square(Emitter& e, const Elements& x) {
  return e.Apply(B::kMultiply, x, x);
}
Elements HardSwish(Emitter& e, const Elements& x) {
  return ActivationNamed("HardSwish")(e, x);
}

Elements ReciprocalRoot(Emitter& e, const Elements& x) {
  return e.Apply(B::kDivide, {Element::Number(1)}, e.Apply({U::kSqrt}, x));
}

absl::Status RunLeakyRelu(Call& call) {
  const float slope = OrDefault(call.table().options_as_LeakyRelu()).value();
  return call.Yield(
      PRelu(call.context, call.input(0), {{}, {Element::Number(slope)}}));
}

absl::Status RunPRelu(Call& call) {
  return call.Yield(PRelu(call.context, call.input(0), call.input(1)));
}

absl::Status RunGelu(Call& call) {
  return OrDefault(call.table().options_as_Gelu()).first()
             ? RunMap<GeluByTanh>(call)
             : RunMap<Gelu>(call);
}

schema::Function FusedFunction(const schema::Node& table) {
  for (const auto* options :
       {table.options_as_Add(), table.options_as_Subtract(),
        table.options_as_Multiply(), table.options_as_Divide()}) {
    if (options != nullptr) return options->function();
  }
  return schema::Function::None;
}

template <B kFunction>
absl::Status RunBinary(Call& call) {
  const Tensor& a = call.input(0);
  return call.Yield(kFunction == B::kDivide && a.integral
                        ? Quotient(call.context, a, call.input(1))
                        : Combine(call.context, kFunction, a, call.input(1)),
                    FusedFunction(call.table()));
}

absl::Status RunAddAll(Call& call) {
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (!call.has(i)) return Invalid("input ", i, " is missing");
  }
  return call.Yield(CombineAll(call.context, B::kAdd, call.inputs));
}

template <B kFunction, Elements (*kThen)(Emitter&, const Elements&)>
absl::Status RunBinaryThen(Call& call) {
  SM_ASSIGN_OR_RETURN(const Tensor y, Combine(call.context, kFunction,
                                              call.input(0), call.input(1)));
  return call.Yield(ShapedLike(y, kThen(call.context.emitter, y.elements())));
}

absl::Status RunPow(Call& call) {
  return call.Yield(RaiseToPower(call.context, call.input(0), call.input(1)));
}

absl::Status RunFloorMod(Call& call) {
  if (!call.input(0).integral) return Invalid("it only takes integers");
  return call.Yield(Remainder(call.context, call.input(0), call.input(1),
                              /*like_divisor=*/true));
}

template <Predicate kPredicate>
absl::Status RunPredicate(Call& call) {
  return call.Yield(
      ApplyPredicate(call.context, kPredicate, call.input(0), call.input(1)));
}

absl::Status RunNot(Call& call) {
  return call.Yield(LogicalNot(call.context, call.input(0)));
}

// In the older form, a vector of conditions runs along the first axis.
template <bool kOlder>
absl::Status RunSelect(Call& call) {
  Tensor condition = call.input(0);
  if (kOlder && condition.rank() == 1 && call.input(1).rank() > 1)
    condition.shape.resize(call.input(1).rank(), 1);
  return call.Yield(
      ChooseWhere(call.context, condition, call.input(1), call.input(2)));
}

absl::Status RunCast(Call& call) {
  if (call.node.outputs.empty() || call.input(0).items ||
      call.declared(0).is_quantised || call.result().is_quantised ||
      call.result().type == schema::Type::Complex64)
    return Invalid("it does not cast quantised or complex numbers");
  return call.Yield(
      Cast(call.context, call.input(0), call.result().integer_type));
}

template <size_t kPart>
absl::Status RunPart(Call& call) {
  if (!call.input(0).items) return Invalid("its input is not complex");
  return call.Yield(*(*call.input(0).items)[kPart]);
}

absl::Status RunMagnitude(Call& call) {
  const auto& parts = call.input(0).items;
  if (!parts) return Invalid("its input is not complex");
  Emitter& e = call.context.emitter;
  const Elements real = Square(e, (*parts)[0]->elements());
  const Elements power =
      e.Apply(B::kAdd, real, Square(e, (*parts)[1]->elements()));
  return call.Yield(ShapedLike(*(*parts)[0], e.Apply({U::kSqrt}, power)));
}

}  // namespace

std::vector<Operator> ElementwiseOperators() {
  using E = ExactFunction;
  using P = Predicate;
  constexpr auto kPlain = Operator::Kind::kComputes;
  constexpr auto kOther = Operator::Kind::kOther;
  return {
      {0, "ADD", RunBinary<B::kAdd>, 2, kPlain, E::kAdd},
      {41, "SUB", RunBinary<B::kSubtract>, 2, kPlain, E::kSubtract},
      {18, "MUL", RunBinary<B::kMultiply>, 2, kPlain, E::kMultiply},
      {42, "DIV", RunBinary<B::kDivide>, 2, kPlain, E::kDivide},
      {55, "MAXIMUM", RunBinary<B::kMaximum>, 2, kPlain, E::kMax},
      {57, "MINIMUM", RunBinary<B::kMinimum>, 2, kPlain, E::kMin},
      {78, "POW", RunPow, 2, kPlain, E::kPower},
      {90, "FLOOR_DIV", RunBinaryThen<B::kDivide, Floor>, 2},
      {95, "FLOOR_MOD", RunFloorMod, 2, kPlain, E::kModulo},
      {99, "SQUARED_DIFFERENCE", RunBinaryThen<B::kSubtract, Square>, 2},
      {106, "ADD_N", RunAddAll},
      {59, "NEG", RunMap<Negate>, 1, kPlain, E::kNegate},
      {101, "ABS", RunMap<Plain<U::kAbs>>, 1, kPlain, E::kAbs},
      {92, "SQUARE", RunMap<Square>},
      {75, "SQRT", RunMap<Plain<U::kSqrt>>},
      {76, "RSQRT", RunMap<ReciprocalRoot>},
      {47, "EXP", RunMap<Plain<U::kExp>>},
      {73, "LOG", RunMap<Plain<U::kLog>>},
      {66, "SIN", RunMap<Plain<U::kSin>>},
      {108, "COS", RunMap<Plain<U::kCos>>},
      {8, "FLOOR", RunMap<Floor>},
      {104, "CEIL", RunMap<Ceil>},
      {116, "ROUND", RunMap<RoundHalfToEven>},
      {158, "SIGN", RunMap<Sign>},
      {14, "LOGISTIC", RunMap<Plain<U::kSigmoid>>},
      {28, "TANH", RunMap<Plain<U::kTanh>>},
      {19, "RELU", RunMap<Plain<U::kRelu>>},
      {20, "RELU_N1_TO_1", RunMap<Plain<U::kClip, -1, 1>>},
      {21, "RELU6", RunMap<Plain<U::kClip, 0, 6>>},
      {152, "RELU_0_TO_1", RunMap<Plain<U::kClip, 0, 1>>},
      {111, "ELU", RunMap<Plain<U::kElu, 1>>},
      {117, "HARD_SWISH", RunMap<HardSwish>},
      {98, "LEAKY_RELU", RunLeakyRelu},
      {54, "PRELU", RunPRelu, 2},
      {150, "GELU", RunGelu},
      {6, "DEQUANTIZE", RunMap<Same>},
      {114, "QUANTIZE", RunMap<Same>},
      {124, "DENSIFY", RunMap<Same>},
      {53, "CAST", RunCast, 1, kOther},
      {58, "LESS", RunPredicate<P::kLess>, 2, kPlain, E::kLess},
      {63, "LESS_EQUAL", RunPredicate<P::kLessOrEqual>, 2, kPlain,
       E::kLessOrEqual},
      {61, "GREATER", RunPredicate<P::kGreater>, 2, kPlain, E::kGreater},
      {62, "GREATER_EQUAL", RunPredicate<P::kGreaterOrEqual>, 2, kPlain,
       E::kGreaterOrEqual},
      {71, "EQUAL", RunPredicate<P::kEqual>, 2, kPlain, E::kEqual},
      {72, "NOT_EQUAL", RunPredicate<P::kNotEqual>, 2},
      {86, "LOGICAL_AND", RunPredicate<P::kAnd>, 2, kPlain, E::kAnd},
      {84, "LOGICAL_OR", RunPredicate<P::kOr>, 2, kPlain, E::kOr},
      {87, "LOGICAL_NOT", RunNot, 1, kPlain, E::kNot},
      {64, "SELECT", RunSelect<true>, 3},
      {123, "SELECT_V2", RunSelect<false>, 3, kPlain, E::kWhere},
      {134, "REAL", RunPart<0>, 1, kOther},
      {133, "IMAG", RunPart<1>, 1, kOther},
      {135, "COMPLEX_ABS", RunMagnitude, 1, kOther},
  };
}

}  // namespace sparse_matmul::internal::importer::tflite_reader
