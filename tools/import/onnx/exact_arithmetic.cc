#include "tools/import/onnx/exact_arithmetic.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/strings/match.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/onnx/broadcast.h"
#include "tools/import/onnx/length.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

using Wide = absl::int128;

struct Context {
  IntegerType type;      // Of the operands.
  bool integral = true;  // If not, they are floats and one is a length.
  const Call& call;
};

// The result is meaningless, and the node is refused.
Element Undefined() { return Element::Number(std::nan("")); }
Element Unknown() { return Element::Symbolic(Symbol::kUnknown); }
Element Truth(bool holds) { return Element::Number(holds ? 1 : 0); }
bool AreIntegers(Element a, Element b) {
  return a.is_integer() && b.is_integer();
}
bool IsSymbolic(Element a, Element b) { return a.is_length() || b.is_length(); }

// Floats come here when they share a tensor with a length, as in a shape that
// was cast.
template <BinaryFunction kFunction>
Element Arithmetic(const Context& context, Element a, Element b) {
  if (IsSymbolic(a, b)) return CombineLengths(kFunction, a, b);
  if (!context.integral || !AreIntegers(a, b)) {
    return context.call.emitter.Apply(kFunction, Elements{a}, Elements{b})[0];
  }
  const uint64_t x = absl::Int128Low64(a.exact());
  const uint64_t y = absl::Int128Low64(b.exact());
  switch (kFunction) {
    case BinaryFunction::kAdd:
      return context.type.Wrap(x + y);
    case BinaryFunction::kSubtract:
      return context.type.Wrap(x - y);
    case BinaryFunction::kMultiply:
      return context.type.Wrap(x * y);
    case BinaryFunction::kDivide:
      return y == 0 ? Undefined() : context.type.Wrap(a.exact() / b.exact());
    default:
      return (a.exact() < b.exact()) == (kFunction == BinaryFunction::kMin) ? a
                                                                            : b;
  }
}

Element Divide(const Context& context, Element a, Element b) {
  if (context.integral && IsSymbolic(a, b)) return LengthQuotient(a, b);
  return Arithmetic<BinaryFunction::kDivide>(context, a, b);
}

Element Modulo(const Context& context, Element a, Element b) {
  if (IsSymbolic(a, b)) return LengthRemainder(a, b);
  if (!AreIntegers(a, b)) return Unknown();
  if (b.is_zero()) return Undefined();
  const Wide rest = a.exact() % b.exact();
  const bool like_divisor = context.call.node.Integer("fmod", 0) == 0;
  const bool opposed = rest != 0 && (rest < 0) != (b.exact() < 0);
  return Element::Integer(like_divisor && opposed ? rest + b.exact() : rest);
}

Element Power(const Context& context, Element a, Element b) {
  if (IsSymbolic(a, b)) return Unknown();
  if (!context.integral || !AreIntegers(a, b) || b.exact() < 0) {
    const double power = std::pow(a.number(), b.number());
    return Element::Number(context.integral ? std::trunc(power) : power);
  }
  uint64_t result = 1;
  uint64_t square = absl::Int128Low64(a.exact());
  for (uint64_t rest = absl::Int128Low64(b.exact()); rest != 0; rest /= 2) {
    if (rest % 2 != 0) result *= square;
    square *= square;
  }
  return context.type.Wrap(result);
}

Element Less(const Context& context, Element a, Element b) {
  if (!IsSymbolic(a, b)) {
    return Truth(AreIntegers(a, b) ? a.exact() < b.exact()
                                   : a.number() < b.number());
  }
  // A Loop's turns end at the length that the model was exported for.
  const int64_t traced = context.call.traced_length;
  if (traced > 0 && b == Element::Integer(traced) &&
      a.symbol() == Symbol::kTurn) {
    b = ToElement({});
  }
  return LengthIsLess(a, b);
}

Element Greater(const Context& context, Element a, Element b) {
  return Less(context, b, a);
}

Element Equal(const Context& /*context*/, Element a, Element b) {
  return IsSymbolic(a, b) ? LengthIsEqual(a, b) : Truth(a == b);
}

using Function = Element (*)(const Context&, Element, Element);

template <Function kTest>
Element Opposite(const Context& context, Element a, Element b) {
  const Element holds = kTest(context, a, b);
  return holds.is_length() ? Unknown() : Truth(holds.is_zero());
}

// And if `kDecisive` is false, and Or if it is true.
template <bool kDecisive>
Element Connect(const Context& /*context*/, Element a, Element b) {
  if (a == Truth(kDecisive) || b == Truth(!kDecisive) || a == b) return a;
  return b == Truth(kDecisive) || a == Truth(!kDecisive) ? b : Unknown();
}

// Those of one operand are given zero as their second.
Element Negate(const Context& context, Element a, Element zero) {
  return Arithmetic<BinaryFunction::kSubtract>(context, zero, a);
}

Element Absolute(const Context& context, Element a, Element zero) {
  const Element negative = Less(context, a, zero);
  if (negative.is_length()) return Unknown();
  return negative.is_zero() ? a : Negate(context, a, zero);
}

Element Sign(const Context& context, Element a, Element zero) {
  const Element above = Less(context, zero, a);
  const Element below = Less(context, a, zero);
  if (IsSymbolic(above, below)) return Unknown();
  return Element::Number(above.number() - below.number());
}

struct Rule {
  Function function = nullptr;  // Null for Where and Clip.
  bool is_test = false;
  bool is_unary = false;
};

const Rule* FindRule(const std::string& type) {
  static const auto* const kRules = new std::map<std::string, Rule>{
      {"Add", {Arithmetic<BinaryFunction::kAdd>}},
      {"Sum", {Arithmetic<BinaryFunction::kAdd>}},
      {"Sub", {Arithmetic<BinaryFunction::kSubtract>}},
      {"Mul", {Arithmetic<BinaryFunction::kMultiply>}},
      {"Min", {Arithmetic<BinaryFunction::kMin>}},
      {"Max", {Arithmetic<BinaryFunction::kMax>}},
      {"Div", {Divide}},
      {"Mod", {Modulo}},
      {"Pow", {Power}},
      {"Neg", {Negate, false, true}},
      {"Abs", {Absolute, false, true}},
      {"Sign", {Sign, false, true}},
      {"Less", {Less, true}},
      {"Greater", {Greater, true}},
      {"Equal", {Equal, true}},
      {"GreaterOrEqual", {Opposite<Less>, true}},
      {"LessOrEqual", {Opposite<Greater>, true}},
      {"Xor", {Opposite<Equal>, true}},
      {"Not", {Equal, true, true}},
      {"And", {Connect<false>, true}},
      {"Or", {Connect<true>, true}},
      {"Where", {}},
      {"Clip", {}},
  };
  const auto found = kRules->find(type);
  return found == kRules->end() ? nullptr : &found->second;
}

// The input whose type the result has, unless it is a test.
const Tensor& Principal(const Call& call) {
  return call.input(call.node.type == "Where" ? 1 : 0);
}

// `operands` has one element for each input that is given.
Element Compute(const Rule& rule, const Context& context,
                const Elements& operands) {
  Element y = operands[0];
  if (rule.is_unary) return rule.function(context, y, Element());
  if (rule.function != nullptr) {
    for (size_t i = 1; i < operands.size(); ++i) {
      y = rule.function(context, y, operands[i]);
    }
    return y;
  }
  if (context.call.node.type == "Where") {
    if (y.is_length() && operands[1] != operands[2]) return Unknown();
    return operands[y.is_zero() ? 2 : 1];
  }
  if (context.call.has(1)) {
    y = Arithmetic<BinaryFunction::kMax>(context, y, operands[1]);
  }
  if (!context.call.has(2)) return y;
  return Arithmetic<BinaryFunction::kMin>(context, y, operands.back());
}

absl::Status Inexact() {
  return Invalid("its integers are too large to be computed exactly");
}

}  // namespace

bool IsExactArithmetic(const Call& call) {
  // Older opsets give the bounds of a Clip as attributes.
  if (FindRule(call.node.type) == nullptr || call.node.Has("min") ||
      call.node.Has("max")) {
    return false;
  }
  bool exact = Principal(call).integral;
  for (const Tensor* x : call.inputs) {
    if (x == nullptr) continue;
    if (!x->is_constant()) return false;
    exact = exact || AnyLength(x->elements());
  }
  return exact;
}

absl::Status RunExactArithmetic(Call& call) {
  const Rule& rule = *FindRule(call.node.type);
  std::vector<const Tensor*> given = call.inputs;
  given.erase(std::remove(given.begin(), given.end(), nullptr), given.end());
  SM_ASSIGN_OR_RETURN(const std::vector<Tensor> all, Broadcast(call, given));
  const Context context{Principal(call).integer_type, Principal(call).integral,
                        call};
  Elements results(all[0].size());
  Elements operands(all.size());
  for (size_t i = 0; i < results.size(); ++i) {
    for (size_t k = 0; k < all.size(); ++k) operands[k] = all[k].elements()[i];
    results[i] = Compute(rule, context, operands);
    if (context.integral && !results[i].is_integer() &&
        !results[i].is_length()) {
      return call.node.type == "Pow" ? Inexact()
                                     : Invalid("it divides an integer by zero");
    }
  }
  Tensor y = ShapedLike(all[0], std::move(results));
  y.integral = rule.is_test || context.integral;
  if (!rule.is_test) y.integer_type = context.type;
  return call.Yield(std::move(y));
}

absl::Status SettleIntegers(Call& call) {
  // Reductions and sums are folded in float64, and weights are float32.
  const std::string& type = call.node.type;
  const bool wide = absl::StartsWith(type, "Reduce") || type == "CumSum";
  for (Tensor& y : call.outputs) {
    if (!y.integral || y.integer_type.is_boolean() || !y.is_constant())
      continue;
    for (const Tensor* x : call.inputs) {
      if (x == nullptr || !x->integral) continue;
      for (const Element element : x->elements()) {
        if (std::abs(element.number()) >= (wide ? 0x1p53 : 0x1p24)) {
          return Inexact();
        }
      }
    }
    Elements whole = y.elements();
    for (Element& element : whole) {
      if (element.is_length()) continue;
      const double limit = element.is_integer() ? 0x1p53 : 0x1p23;
      if (!(std::abs(element.number()) < limit)) return Inexact();
      element = y.integer_type.Wrap(static_cast<int64_t>(element.number()));
    }
    if (whole != y.elements()) {
      y.data = std::make_shared<const Elements>(std::move(whole));
    }
  }
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal::onnx_import
