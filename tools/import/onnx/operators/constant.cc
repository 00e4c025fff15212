// Operators that are only ever computed during import: the shape arithmetic
// that exporters leave around a model's layers.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "platform/errors.h"
#include "platform/status_macros.h"
#include "tools/import/onnx/broadcast.h"
#include "tools/import/onnx/fold.h"
#include "tools/import/onnx/operators.h"
#include "tools/import/onnx/time_axis.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

absl::Status YieldAs(Call& call, Tensor tensor, bool integral) {
  tensor.integral = integral;
  return call.Yield(std::move(tensor));
}

absl::Status RunConstant(Call& call) {
  if (call.node.attributes.size() != 1) return Invalid("it needs one value");
  const auto& [name, attribute] = *call.node.attributes.begin();
  if (attribute.tensor) return call.Yield(*attribute.tensor);
  SM_ASSIGN_OR_RETURN(const Elements list, call.List(name, 0));
  const auto size = static_cast<int64_t>(list.size());
  const bool scalar = size == 1 && name.back() != 's';
  return YieldAs(call, {scalar ? Shape{} : Shape{size}, list},
                 name == "value_int" || name == "value_ints");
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
  return YieldAs(call, std::move(filled), value.integral);
}

Elements Sizes(const Tensor& x) {
  Elements sizes;
  for (const int64_t size : x.FullShape()) {
    const auto number = static_cast<double>(size);
    sizes.push_back(x.has_time_on(static_cast<int>(sizes.size()))
                        ? Element::Length(number)
                        : Element::Number(number));
  }
  return sizes;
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
                 true);
}

absl::Status RunSize(Call& call) {
  Element count = Element::Number(1);
  for (const Element size : Sizes(call.input(0))) {
    count = Fold(BinaryFunction::kMultiply, count, size);
  }
  return YieldAs(call, {{}, {count}}, true);
}

absl::Status RunRange(Call& call) {
  SM_ASSIGN_OR_RETURN(const double start, call.Number("start", 0, 0));
  SM_ASSIGN_OR_RETURN(const double limit, call.Number("limit", 1, 0));
  SM_ASSIGN_OR_RETURN(const double delta, call.Number("delta", 2, 1));
  if (delta == 0) return Invalid("its delta is zero");
  const int64_t count =
      std::max<int64_t>(ToInteger(std::ceil((limit - start) / delta)), 0);
  SM_RETURN_IF_ERROR(call.CheckSize({count}));
  Elements range(count);
  for (int64_t i = 0; i < count; ++i) {
    range[i] = Element::Number(start + static_cast<double>(i) * delta);
  }
  return call.Yield({{count}, std::move(range)});
}

absl::StatusOr<Tensor> Map(const Call& call, double (*function)(double)) {
  SM_RETURN_IF_ERROR(call.RequireConstant(0));
  Elements elements = call.input(0).elements();
  for (Element& x : elements) x = Like(x, function(x.number()));
  return ShapedLike(call.input(0), std::move(elements));
}

template <double (*kFunction)(double)>
absl::Status RunMap(Call& call) {
  SM_ASSIGN_OR_RETURN(Tensor y, Map(call, kFunction));
  return call.Yield(std::move(y));
}

double Ceil(double x) { return std::ceil(x); }
double Cos(double x) { return std::cos(x); }
double Floor(double x) { return std::floor(x); }
double IsNonZero(double x) { return x != 0 ? 1 : 0; }
double Round(double x) { return std::nearbyint(x); }
double Sign(double x) { return x == 0 ? 0 : std::copysign(1, x); }
double Sin(double x) { return std::sin(x); }
double Truncate(double x) { return std::trunc(x); }

// Every float type is computed as float32.
absl::Status CastTo(Call& call, NumberKind kind) {
  if (kind == NumberKind::kOther) return Invalid("the type is not supported");
  if (kind == NumberKind::kFloat) return YieldAs(call, call.input(0), false);
  // Whatever is both computed and integral is a boolean already.
  if (kind == NumberKind::kBoolean && call.input(0).integral &&
      !call.input(0).is_constant()) {
    return YieldAs(call, call.input(0), true);
  }
  SM_ASSIGN_OR_RETURN(
      Tensor y, Map(call, kind == NumberKind::kBoolean ? IsNonZero : Truncate));
  return YieldAs(call, std::move(y), true);
}

absl::Status RunCast(Call& call) {
  return CastTo(call, KindOfType(call.node.Integer("to", 0)));
}

absl::Status RunCastLike(Call& call) {
  return CastTo(
      call, call.input(1).integral ? NumberKind::kInteger : NumberKind::kFloat);
}

absl::Status RunMod(Call& call) {
  SM_RETURN_IF_ERROR(call.RequireConstant(0));
  SM_RETURN_IF_ERROR(call.RequireConstant(1));
  const bool like_divisor = call.node.Integer("fmod", 0) == 0;
  const auto remainder = [&](Element a, Element b) {
    double rest = std::fmod(a.number(), b.number());
    if (like_divisor && rest * b.number() < 0) rest += b.number();
    return Like(a.is_length() ? a : b, rest);
  };
  SM_ASSIGN_OR_RETURN(const auto both, Broadcast(call, call.inputs));
  Elements y = both[0].elements();
  std::transform(y.begin(), y.end(), both[1].elements().begin(), y.begin(),
                 remainder);
  return call.Yield(ShapedLike(both[0], std::move(y)));
}

}  // namespace

std::vector<Operator> ConstantOperators() {
  constexpr int kTyped = Operator::kSetsType;
  return {
      {"Constant", RunConstant, 0, 0,
       "value sparse_value value_float value_floats value_int value_ints",
       kTyped},
      {"ConstantOfShape", RunConstantOfShape, 1, 1, "value", kTyped},
      {"Shape", RunShape, 1, 1, "start end", kTyped},
      {"Size", RunSize, 1, 1, "", kTyped},
      {"Range", RunRange, 3, 3},
      {"Cast", RunCast, 1, 1, "to saturate", kTyped},
      {"CastLike", RunCastLike, 2, 2, "saturate", kTyped},
      {"Ceil", RunMap<Ceil>},
      {"Cos", RunMap<Cos>},
      {"Floor", RunMap<Floor>},
      {"Round", RunMap<Round>},
      {"Sign", RunMap<Sign>},
      {"Sin", RunMap<Sin>},
      {"Mod", RunMod, 2, 2, "fmod"},
  };
}

}  // namespace sparse_matmul::internal::onnx_import
