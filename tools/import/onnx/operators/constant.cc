// Operators that are only ever computed during import: the shape arithmetic
// that exporters leave around a model's layers.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/onnx/broadcast.h"
#include "tools/import/onnx/fold.h"
#include "tools/import/onnx/length.h"
#include "tools/import/onnx/operators.h"
#include "tools/import/onnx/tensor_reader.h"
#include "tools/import/onnx/time_axis.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

// With no `type`, it holds floats.
absl::Status YieldAs(Call& call, Tensor tensor,
                     std::optional<IntegerType> type) {
  tensor.integral = type.has_value();
  tensor.integer_type = type.value_or(IntegerType{});
  return call.Yield(std::move(tensor));
}

std::optional<IntegerType> TypeOf(const Tensor& x) {
  return x.integral ? std::optional(x.integer_type) : std::nullopt;
}

absl::Status RunConstant(Call& call) {
  if (call.node.attributes.size() != 1) return Invalid("it needs one value");
  const auto& [name, attribute] = *call.node.attributes.begin();
  if (attribute.tensor) return call.Yield(*attribute.tensor);
  SM_ASSIGN_OR_RETURN(const Elements list, call.List(name, 0));
  const auto size = static_cast<int64_t>(list.size());
  const bool scalar = size == 1 && name.back() != 's';
  const bool integral = name == "value_int" || name == "value_ints";
  return YieldAs(call, {scalar ? Shape{} : Shape{size}, list},
                 integral ? std::optional(kInt64) : std::nullopt);
}

absl::Status RunConstantOfShape(Call& call) {
  SM_ASSIGN_OR_RETURN(const Elements sizes, call.List("", 0));
  SM_ASSIGN_OR_RETURN(const FrameShape frame, SplitOffTime(sizes));
  SM_RETURN_IF_ERROR(call.CheckSize(frame.shape));
  const Tensor value =
      call.node.Get("value").tensor.value_or(Tensor({1}, Elements(1)));
  if (value.size() != 1) return Invalid("its value must be one number");
  Tensor filled(frame.shape, Elements(Count(frame.shape), value.elements()[0]),
                frame.time);
  filled.lead = filled.data;
  return YieldAs(call, std::move(filled), TypeOf(value));
}

absl::Status RunShape(Call& call) {
  const int64_t rank = call.input(0).rank();
  const auto bound = [&](const char* attribute, int64_t otherwise) {
    const int64_t axis = call.node.Integer(attribute, otherwise);
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = bound("start", 0);
  const int64_t end = std::max(start, bound("end", rank));
  const Elements sizes = Sizes(call.input(0));
  return YieldAs(call,
                 {{end - start}, {sizes.begin() + start, sizes.begin() + end}},
                 kInt64);
}

absl::Status RunSize(Call& call) {
  Element count = Element::Number(1);
  for (const Element size : Sizes(call.input(0))) {
    count = Fold(BinaryFunction::kMultiply, count, size);
  }
  return YieldAs(call, {{}, {count}}, kInt64);
}

// It has an element for each frame, which no step knows.
absl::Status YieldRangeOverTime(Call& call, Element start, Element limit,
                                Element delta) {
  if (delta != Element::Number(1)) return UsesLength();
  SM_ASSIGN_OR_RETURN(
      const FrameShape frame,
      SplitOffTime({Fold(BinaryFunction::kSubtract, limit, start)}));
  SM_RETURN_IF_ERROR(call.CheckSize(frame.shape));
  const Elements unknown(frame.shape[0], Element::Symbolic(Symbol::kUnknown));
  return call.Yield({frame.shape, unknown, frame.time});
}

absl::Status RunRange(Call& call) {
  Elements given;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    SM_ASSIGN_OR_RETURN(const Elements list, call.List("", i));
    if (list.size() != 1) return Invalid("each input must be one number");
    given.push_back(list[0]);
  }
  const Element start = given[0];
  const Element limit = given[1];
  const Element delta = given[2];
  if (delta.is_zero()) return Invalid("its delta is zero");
  if (AnyLength(given)) return YieldRangeOverTime(call, start, limit, delta);
  const bool exact =
      start.is_integer() && limit.is_integer() && delta.is_integer();
  const double span = exact ? static_cast<double>(limit.exact() - start.exact())
                            : limit.number() - start.number();
  const int64_t count =
      std::max<int64_t>(ToInteger(std::ceil(span / delta.number())), 0);
  SM_RETURN_IF_ERROR(call.CheckSize({count}));
  Elements range(count);
  for (int64_t i = 0; i < count; ++i) {
    range[i] = exact ? Element::Integer(start.exact() + i * delta.exact())
                     : Element::Number(start.number() +
                                       static_cast<double>(i) * delta.number());
  }
  return call.Yield({{count}, std::move(range)});
}

// Only the functions that leave whole numbers as they are meet lengths.
template <double (*kFunction)(double)>
absl::Status RunMap(Call& call) {
  SM_RETURN_IF_ERROR(call.RequireConstant(0));
  Elements elements = call.input(0).elements();
  for (Element& x : elements) {
    if (!x.is_length()) x = Element::Number(kFunction(x.number()));
  }
  return call.Yield(ShapedLike(call.input(0), std::move(elements)));
}

double Ceil(double x) { return std::ceil(x); }
double Cos(double x) { return std::cos(x); }
double Floor(double x) { return std::floor(x); }
double Round(double x) { return std::nearbyint(x); }
double Sign(double x) { return x == 0 ? 0 : std::copysign(1, x); }
double Sin(double x) { return std::sin(x); }

absl::StatusOr<Element> CastToInteger(Element x, IntegerType type) {
  if (x.is_integer()) return type.Wrap(x.exact());
  if (x.is_length()) {
    if (type.is_boolean()) {
      if (x.symbol() == Symbol::kHasNextTurn) return x;
      return Fold(BinaryFunction::kSubtract, Element::Number(1),
                  LengthIsEqual(x, Element()));
    }
    return type.bits >= 32 && type.is_signed
               ? x
               : Element::Symbolic(Symbol::kUnknown);
  }
  if (type.is_boolean()) return Element::Number(1);
  const double number = x.number();
  if (number >= -0x1p63 && number < 0x1p63) {
    return type.Wrap(static_cast<int64_t>(number));
  }
  if (number > 0 && number < 0x1p64 && !type.is_signed) {
    return type.Wrap(static_cast<uint64_t>(number));
  }
  return Invalid("no integer holds ", number);
}

// With no `type` it is to a float, and all of those are computed as float32.
absl::Status CastTo(Call& call, std::optional<IntegerType> type) {
  const Tensor& x = call.input(0);
  // Whatever is both computed and integral is a boolean already.
  if (!type || (type->is_boolean() && x.integral && !x.is_constant())) {
    return YieldAs(call, x, type);
  }
  if (type->is_boolean() && !x.is_constant()) {
    const Elements is_zero =
        call.emitter.Apply(BinaryFunction::kEqual, x.elements(), 0.0);
    const Elements truths = call.emitter.Apply(BinaryFunction::kSubtract,
                                               {Element::Number(1)}, is_zero);
    return YieldAs(call, ShapedLike(x, truths), type);
  }
  SM_RETURN_IF_ERROR(call.RequireConstant(0));
  Elements elements = x.elements();
  for (Element& element : elements) {
    SM_ASSIGN_OR_RETURN(element, CastToInteger(element, *type));
  }
  return YieldAs(call, ShapedLike(x, std::move(elements)), type);
}

absl::Status RunCast(Call& call) {
  const int64_t to = call.node.Integer("to", 0);
  const NumberKind kind = KindOfType(to);
  if (kind == NumberKind::kOther) return Invalid("the type is not supported");
  if (kind != NumberKind::kFloat) return CastTo(call, IntegerTypeOf(to));
  constexpr int64_t kFloat32 = 1;
  const Tensor& x = call.input(0);
  if (to != kFloat32 || !x.integral || !x.is_constant()) {
    return CastTo(call, std::nullopt);
  }
  Elements rounded = x.elements();
  for (Element& element : rounded) {
    if (element.is_length()) continue;
    element = Element::Number(static_cast<float>(element.number()));
  }
  return YieldAs(call, ShapedLike(x, std::move(rounded)), std::nullopt);
}

absl::Status RunCastLike(Call& call) {
  return CastTo(call, TypeOf(call.input(1)));
}

absl::Status RunMod(Call& call) {
  SM_RETURN_IF_ERROR(call.RequireConstant(0));
  SM_RETURN_IF_ERROR(call.RequireConstant(1));
  const bool like_divisor = call.node.Integer("fmod", 0) == 0;
  const auto remainder = [&](Element a, Element b) {
    double rest = std::fmod(a.number(), b.number());
    if (like_divisor && rest * b.number() < 0) rest += b.number();
    return Element::Number(rest);
  };
  SM_ASSIGN_OR_RETURN(const auto both, Broadcast(call, call.inputs));
  Elements y = both[0].elements();
  std::transform(y.begin(), y.end(), both[1].elements().begin(), y.begin(),
                 remainder);
  return call.Yield(ShapedLike(both[0], std::move(y)));
}

}  // namespace

std::vector<Operator> ConstantOperators() {
  constexpr int kLengths = Operator::kTakesLengths;
  constexpr int kTyped = Operator::kSetsType | kLengths;
  return {
      {"Constant", RunConstant, 0, 0,
       "value sparse_value value_float value_floats value_int value_ints",
       kTyped},
      {"ConstantOfShape", RunConstantOfShape, 1, 1, "value", kTyped},
      {"Shape", RunShape, 1, 1, "start end", kTyped},
      {"Size", RunSize, 1, 1, "", kTyped},
      {"Range", RunRange, 3, 3, "stash_type", kLengths},
      {"Cast", RunCast, 1, 1, "to saturate round_mode", kTyped},
      {"CastLike", RunCastLike, 2, 2, "saturate round_mode", kTyped},
      {"Ceil", RunMap<Ceil>, 1, 1, "", kLengths},
      {"Cos", RunMap<Cos>},
      {"Floor", RunMap<Floor>, 1, 1, "", kLengths},
      {"Round", RunMap<Round>, 1, 1, "", kLengths},
      {"Sign", RunMap<Sign>},
      {"Sin", RunMap<Sin>},
      {"Mod", RunMod, 2, 2, "fmod"},
  };
}

}  // namespace sparse_matmul::internal::onnx_import
