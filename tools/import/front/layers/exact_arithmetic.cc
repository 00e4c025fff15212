#include "tools/import/front/layers/exact_arithmetic.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "layers/model/ops/operations.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/time/length.h"
#include "tools/import/front/time/time_axis.h"

namespace sparse_matmul::internal::importer {
namespace {

using Wide = absl::int128;

struct Setting {
  IntegerType type;      // Of the operands.
  bool integral = true;  // If not, they are floats and one is a length.
  const Context& context;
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
Element Arithmetic(const Setting& setting, Element a, Element b) {
  if (IsSymbolic(a, b)) return CombineLengths(kFunction, a, b);
  if (!setting.integral || !AreIntegers(a, b)) {
    return setting.context.emitter.Apply(kFunction, Elements{a},
                                         Elements{b})[0];
  }
  const uint64_t x = absl::Int128Low64(a.exact());
  const uint64_t y = absl::Int128Low64(b.exact());
  switch (kFunction) {
    case BinaryFunction::kAdd:
      return setting.type.Wrap(x + y);
    case BinaryFunction::kSubtract:
      return setting.type.Wrap(x - y);
    case BinaryFunction::kMultiply:
      return setting.type.Wrap(x * y);
    case BinaryFunction::kDivide:
      return y == 0 ? Undefined() : setting.type.Wrap(a.exact() / b.exact());
    default:
      return (a.exact() < b.exact()) == (kFunction == BinaryFunction::kMin) ? a
                                                                            : b;
  }
}

// A length may divide evenly once a step has more frames.
void AskForWholeQuotient(const Setting& setting, Element a, Element b) {
  const std::optional<Length> length = AsLength(a);
  if (length && b.is_integer() && b.integer() > 1)
    AskForMoreFrames(setting.context, length->scale, b.integer());
}

Element Divide(const Setting& setting, Element a, Element b) {
  AskForWholeQuotient(setting, a, b);
  if (setting.integral && IsSymbolic(a, b)) return LengthQuotient(a, b);
  return Arithmetic<BinaryFunction::kDivide>(setting, a, b);
}

template <bool kLikeDivisor>
Element Modulo(const Setting& setting, Element a, Element b) {
  AskForWholeQuotient(setting, a, b);
  if (IsSymbolic(a, b)) return LengthRemainder(a, b);
  if (!AreIntegers(a, b)) return Unknown();
  if (b.is_zero()) return Undefined();
  const Wide rest = a.exact() % b.exact();
  const bool opposed = rest != 0 && (rest < 0) != (b.exact() < 0);
  return Element::Integer(kLikeDivisor && opposed ? rest + b.exact() : rest);
}

Element Power(const Setting& setting, Element a, Element b) {
  if (IsSymbolic(a, b)) return Unknown();
  if (!setting.integral || !AreIntegers(a, b) || b.exact() < 0) {
    const double power = std::pow(a.number(), b.number());
    return Element::Number(setting.integral ? std::trunc(power) : power);
  }
  uint64_t result = 1;
  uint64_t square = absl::Int128Low64(a.exact());
  for (uint64_t rest = absl::Int128Low64(b.exact()); rest != 0; rest /= 2) {
    if (rest % 2 != 0) result *= square;
    square *= square;
  }
  return setting.type.Wrap(result);
}

Element Less(const Setting& setting, Element a, Element b) {
  if (!IsSymbolic(a, b)) {
    return Truth(AreIntegers(a, b) ? a.exact() < b.exact()
                                   : a.number() < b.number());
  }
  // A Loop's turns end at the length that the model was exported for.
  const int64_t traced = setting.context.traced_length;
  if (traced > 0 && b == Element::Integer(traced) &&
      a.symbol() == Symbol::kTurn) {
    b = ToElement({});
  }
  return LengthIsLess(a, b);
}

Element Greater(const Setting& setting, Element a, Element b) {
  return Less(setting, b, a);
}

Element Equal(const Setting& /*setting*/, Element a, Element b) {
  return IsSymbolic(a, b) ? LengthIsEqual(a, b) : Truth(a == b);
}

using Function = Element (*)(const Setting&, Element, Element);

template <Function kTest>
Element Opposite(const Setting& setting, Element a, Element b) {
  const Element holds = kTest(setting, a, b);
  return holds.is_length() ? Unknown() : Truth(holds.is_zero());
}

// And if `kDecisive` is false, and Or if it is true.
template <bool kDecisive>
Element Connect(const Setting& /*setting*/, Element a, Element b) {
  if (a == Truth(kDecisive) || b == Truth(!kDecisive) || a == b) return a;
  return b == Truth(kDecisive) || a == Truth(!kDecisive) ? b : Unknown();
}

// Those of one operand are given zero as their second.
Element Negate(const Setting& setting, Element a, Element zero) {
  return Arithmetic<BinaryFunction::kSubtract>(setting, zero, a);
}

Element Absolute(const Setting& setting, Element a, Element zero) {
  const Element negative = Less(setting, a, zero);
  if (negative.is_length()) return Unknown();
  return negative.is_zero() ? a : Negate(setting, a, zero);
}

Element Sign(const Setting& setting, Element a, Element zero) {
  const Element above = Less(setting, zero, a);
  const Element below = Less(setting, a, zero);
  if (IsSymbolic(above, below)) return Unknown();
  return Element::Number(above.number() - below.number());
}

struct Rule {
  ExactFunction name;
  Function function = nullptr;  // Null for Where and Clip.
  bool is_test = false;
  bool is_unary = false;
};

constexpr Rule kRules[] = {
    {ExactFunction::kAdd, Arithmetic<BinaryFunction::kAdd>},
    {ExactFunction::kSubtract, Arithmetic<BinaryFunction::kSubtract>},
    {ExactFunction::kMultiply, Arithmetic<BinaryFunction::kMultiply>},
    {ExactFunction::kDivide, Divide},
    {ExactFunction::kModulo, Modulo<true>},
    {ExactFunction::kRemainder, Modulo<false>},
    {ExactFunction::kPower, Power},
    {ExactFunction::kMin, Arithmetic<BinaryFunction::kMin>},
    {ExactFunction::kMax, Arithmetic<BinaryFunction::kMax>},
    {ExactFunction::kNegate, Negate, false, true},
    {ExactFunction::kAbs, Absolute, false, true},
    {ExactFunction::kSign, Sign, false, true},
    {ExactFunction::kLess, Less, true},
    {ExactFunction::kLessOrEqual, Opposite<Greater>, true},
    {ExactFunction::kGreater, Greater, true},
    {ExactFunction::kGreaterOrEqual, Opposite<Less>, true},
    {ExactFunction::kEqual, Equal, true},
    {ExactFunction::kAnd, Connect<false>, true},
    {ExactFunction::kOr, Connect<true>, true},
    {ExactFunction::kXor, Opposite<Equal>, true},
    {ExactFunction::kNot, Equal, true, true},
    {ExactFunction::kWhere},
    {ExactFunction::kClip},
};

const Rule& RuleOf(ExactFunction function) {
  return *std::find_if(std::begin(kRules), std::end(kRules),
                       [&](const Rule& rule) { return rule.name == function; });
}

// The input whose type the result has, unless it is a test.
const Tensor& Principal(ExactFunction function, const LayerInputs& inputs) {
  return *inputs[function == ExactFunction::kWhere ? 1 : 0];
}

// `operands` has one element for each input that is given.
Element Compute(const Rule& rule, const Setting& setting,
                const LayerInputs& inputs, const Elements& operands) {
  Element y = operands[0];
  if (rule.is_unary) return rule.function(setting, y, Element());
  if (rule.function != nullptr) {
    for (size_t i = 1; i < operands.size(); ++i) {
      y = rule.function(setting, y, operands[i]);
    }
    return y;
  }
  if (rule.name == ExactFunction::kWhere) {
    if (y.is_length() && operands[1] != operands[2]) return Unknown();
    return operands[y.is_zero() ? 2 : 1];
  }
  if (inputs.size() > 1 && inputs[1] != nullptr) {
    y = Arithmetic<BinaryFunction::kMax>(setting, y, operands[1]);
  }
  if (inputs.size() < 3 || inputs[2] == nullptr) return y;
  return Arithmetic<BinaryFunction::kMin>(setting, y, operands.back());
}

absl::Status Inexact() {
  return Invalid("its integers are too large to be computed exactly");
}

}  // namespace

bool NeedsExactArithmetic(ExactFunction function, const LayerInputs& inputs) {
  bool exact = Principal(function, inputs).integral;
  for (const Tensor* x : inputs) {
    if (x == nullptr) continue;
    if (!x->is_constant()) return false;
    exact = exact || AnyLength(x->elements());
  }
  return exact;
}

absl::StatusOr<Tensor> ComputeExactly(const Context& context,
                                      ExactFunction function,
                                      const LayerInputs& inputs) {
  const Rule& rule = RuleOf(function);
  LayerInputs given = inputs;
  given.erase(std::remove(given.begin(), given.end(), nullptr), given.end());
  SM_ASSIGN_OR_RETURN(const std::vector<Tensor> all, Broadcast(context, given));
  const Tensor& principal = Principal(function, inputs);
  const Setting setting{principal.integer_type, principal.integral, context};
  Elements results(all[0].size());
  Elements operands(all.size());
  for (size_t i = 0; i < results.size(); ++i) {
    for (size_t k = 0; k < all.size(); ++k) operands[k] = all[k].elements()[i];
    results[i] = Compute(rule, setting, inputs, operands);
    if (setting.integral && !results[i].is_integer() &&
        !results[i].is_length()) {
      return function == ExactFunction::kPower
                 ? Inexact()
                 : Invalid("it divides an integer by zero");
    }
  }
  Tensor y = ShapedLike(all[0], std::move(results));
  y.integral = rule.is_test || setting.integral;
  if (!rule.is_test) y.integer_type = setting.type;
  return y;
}

absl::Status RestoreIntegers(const LayerInputs& inputs, bool in_float64,
                             std::vector<Tensor>& outputs) {
  for (Tensor& y : outputs) {
    if (!y.integral || y.integer_type.is_boolean() || !y.is_constant())
      continue;
    for (const Tensor* x : inputs) {
      if (x == nullptr || !x->integral) continue;
      for (const Element element : x->elements()) {
        if (std::abs(element.number()) >= (in_float64 ? 0x1p53 : 0x1p24)) {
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

}  // namespace sparse_matmul::internal::importer
