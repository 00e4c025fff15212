// Constants, shapes, casts and rounding.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "layers/model/ops/operations.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/constants.h"
#include "tools/import/front/layers/integers.h"
#include "tools/import/front/passes/fold_constants.h"
#include "tools/import/front/time/length.h"
#include "tools/import/onnx/operators.h"
#include "tools/import/onnx/tensor_reader.h"

namespace sparse_matmul::internal::importer::onnx_reader {
namespace {

absl::Status RunConstant(Call& call) {
  if (call.node.attributes.size() != 1) return Invalid("it needs one value");
  const auto& [name, attribute] = *call.node.attributes.begin();
  if (attribute.tensor) return call.Yield(*attribute.tensor);
  SM_ASSIGN_OR_RETURN(const Elements list, call.List(name, 0));
  const auto size = static_cast<int64_t>(list.size());
  const bool scalar = size == 1 && name.back() != 's';
  const bool integral = name == "value_int" || name == "value_ints";
  return call.Yield(WithType({scalar ? Shape{} : Shape{size}, list},
                             integral ? std::optional(kInt64) : std::nullopt));
}

absl::Status RunConstantOfShape(Call& call) {
  SM_ASSIGN_OR_RETURN(const Elements sizes, call.List("", 0));
  const Tensor value =
      call.node.Get("value").tensor.value_or(Tensor({1}, Elements(1)));
  return call.Yield(Fill(call.context, sizes, value));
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
  return call.Yield(WithType(
      {{end - start}, {sizes.begin() + start, sizes.begin() + end}}, kInt64));
}

absl::Status RunSize(Call& call) {
  Element count = Element::Number(1);
  for (const Element size : Sizes(call.input(0))) {
    count = FoldConstants(BinaryFunction::kMultiply, count, size);
  }
  return call.Yield(WithType({{}, {count}}, kInt64));
}

absl::Status RunRange(Call& call) {
  Elements given;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    SM_ASSIGN_OR_RETURN(const Elements list, call.List("", i));
    if (list.size() != 1) return Invalid("each input must be one number");
    given.push_back(list[0]);
  }
  return call.Yield(MakeRange(call.context, given[0], given[1], given[2]));
}

template <Elements (*kFunction)(Emitter&, const Elements&)>
absl::Status RunMap(Call& call) {
  const Tensor& x = call.input(0);
  if (!AnyLength(x.elements()))
    return call.Yield(
        ShapedLike(x, kFunction(call.context.emitter, x.elements())));
  // A length is whole already.
  Elements y = x.elements();
  for (Element& element : y) {
    if (!element.is_length())
      element = kFunction(call.context.emitter, {element})[0];
  }
  return call.Yield(ShapedLike(x, std::move(y)));
}

double ToFloat32(double x) { return static_cast<float>(x); }

absl::Status CastTo(Call& call, std::optional<IntegerType> type) {
  return call.Yield(Cast(call.context, call.input(0), type));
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
  return call.Yield(MapConstants(x, ToFloat32));
}

absl::Status RunCastLike(Call& call) {
  return CastTo(call, TypeOf(call.input(1)));
}

absl::Status RunMod(Call& call) {
  const bool like_divisor = call.node.Integer("fmod", 0) == 0;
  if (call.input(0).integral) {
    return call.Yield(
        Remainder(call.context, call.input(0), call.input(1), like_divisor));
  }
  SM_RETURN_IF_ERROR(call.RequireConstant(0));
  SM_RETURN_IF_ERROR(call.RequireConstant(1));
  return call.Yield(ModuloOfConstants(call.context, call.input(0),
                                      call.input(1), like_divisor));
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
      {"Floor", RunMap<Floor>, 1, 1, "", kLengths},
      {"Round", RunMap<RoundHalfToEven>, 1, 1, "", kLengths},
      {"Sign", RunMap<Sign>},
      {"Mod", RunMod, 2, 2, "fmod"},
  };
}

}  // namespace sparse_matmul::internal::importer::onnx_reader
