// Nearest and linear interpolation, one axis at a time.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/onnx/broadcast.h"
#include "tools/import/onnx/length.h"
#include "tools/import/onnx/operators.h"
#include "tools/import/onnx/time_axis.h"
#include "tools/import/onnx/traced_length.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

// Before this opset there are only scales, and no choice of coordinates.
constexpr int64_t kOpsetWithSizes = 11;

absl::Status CheckResize(const FileNode& node, const KnownInputs& /*inputs*/) {
  const auto check = [&](const char* name,
                         std::initializer_list<const char*> supported) {
    const std::string given = node.String(name, *supported.begin());
    if (std::count(supported.begin(), supported.end(), given) != 0) {
      return absl::OkStatus();
    }
    return Invalid(Describe(name, given), " is not supported");
  };
  SM_RETURN_IF_ERROR(check("mode", {"nearest", "linear"}));
  SM_RETURN_IF_ERROR(check("keep_aspect_ratio_policy", {"stretch"}));
  SM_RETURN_IF_ERROR(
      check("nearest_mode",
            {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  SM_RETURN_IF_ERROR(check(
      "coordinate_transformation_mode",
      {"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"}));
  if (node.Integer("antialias", 0) == 0) return absl::OkStatus();
  return Invalid("antialias is not supported");
}

// What happens to one axis. Positions are worked out in float32, as ONNX
// Runtime does, since that decides which of two elements is the nearer.
struct Stretch {
  int64_t from = 0;
  int64_t to = 0;
  float scale = 1;
};

// Where in the input the element at `index` of the output lies.
float Position(absl::string_view mode, const Stretch& stretch, int64_t index) {
  const auto i = static_cast<float>(index);
  if (mode == "asymmetric") return i / stretch.scale;
  if (mode != "half_pixel" && stretch.to == 1) return 0;
  if (mode != "align_corners") return (i + 0.5F) / stretch.scale - 0.5F;
  return i * static_cast<float>(stretch.from - 1) /
         static_cast<float>(stretch.to - 1);
}

float Nearest(absl::string_view mode, float position) {
  if (mode == "floor") return std::floor(position);
  if (mode == "ceil") return std::ceil(position);
  return mode == "round_prefer_ceil" ? std::round(position)
                                     : std::ceil(position - 0.5F);
}

absl::StatusOr<Tensor> ResizeAxis(const Call& call, const Tensor& x, int axis,
                                  const Stretch& stretch) {
  Shape shape = x.shape;
  shape[axis] = stretch.to;
  SM_RETURN_IF_ERROR(call.CheckSize(shape));
  SM_RETURN_IF_ERROR(call.emitter.CheckLimits());
  const bool linear = call.node.String("mode", "nearest") == "linear";
  const bool old = call.opset < kOpsetWithSizes;
  const std::string coordinates = call.node.String(
      "coordinate_transformation_mode", old ? "asymmetric" : "half_pixel");
  const char* older = stretch.scale < 1 ? "ceil" : "floor";
  const std::string rounding =
      call.node.String("nearest_mode", old ? older : "round_prefer_floor");
  const int64_t stride = Strides(x.shape)[axis];
  const auto offset = [&](float index) {
    return std::min(ToInteger(index), stretch.from - 1) * stride;
  };
  Offsets below = OffsetsOf(x.shape);
  below[axis].clear();
  Offsets above = below;
  Elements shares;
  for (int64_t i = 0; i < stretch.to; ++i) {
    float position = std::max(Position(coordinates, stretch, i), 0.0F);
    if (!linear) position = Nearest(rounding, position);
    below[axis].push_back(offset(std::floor(position)));
    above[axis].push_back(offset(std::ceil(position)));
    shares.push_back(Element::Number(position - std::floor(position)));
  }
  const Tensor low = Pick(x, below);
  if (below == above) return low;
  Shape along(x.rank() - axis, 1);
  along[0] = stretch.to;
  SM_ASSIGN_OR_RETURN(
      Tensor y, Combine(call, BinaryFunction::kSubtract, Pick(x, above), low));
  SM_ASSIGN_OR_RETURN(
      y, Combine(call, BinaryFunction::kMultiply, y, {along, shares}));
  return Combine(call, BinaryFunction::kAdd, y, low);
}

// Whether this scale or size leaves the time axis of `x` as it is.
bool KeepsTime(const Call& call, const Tensor& x, Element target,
               bool is_scale) {
  if (is_scale) return target == Element::Number(1);
  const TimeAxis time = x.time.value_or(TimeAxis{});
  if (const std::optional<Length> length = AsLength(target)) {
    return length == AsLength(Sizes(x)[time.axis]);
  }
  return call.traced_length > 0 &&
         target.integer() == TracedFrames(call, time) * x.shape[time.axis];
}

absl::Status RunResize(Call& call) {
  Tensor y = call.input(0);
  if (y.size() == 0) return Invalid("its input is empty");
  if (AnyLength(y.elements())) return UsesLength();
  SM_ASSIGN_OR_RETURN(
      const Elements scales,
      call.List("scales", call.opset < kOpsetWithSizes ? 1 : 2));
  SM_ASSIGN_OR_RETURN(const Elements sizes, call.List("", 3));
  std::vector<int64_t> given = call.node.Integers("axes");
  if (given.empty()) given = Steps(y.rank(), 1);
  SM_ASSIGN_OR_RETURN(const auto axes, ResolveAxes(given, y.rank()));
  const Elements& targets = sizes.empty() ? scales : sizes;
  if (targets.size() != axes.size() || (!sizes.empty() && !scales.empty())) {
    return Invalid("it needs either a scale or a size for each axis");
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    if (y.has_time_on(axes[i])) {
      if (KeepsTime(call, y, targets[i], sizes.empty())) continue;
      return MixesSteps("it resizes the time axis");
    }
    if (targets[i].is_length()) return UsesLength();
    const int64_t from = y.shape[axes[i]];
    const auto length = static_cast<float>(from);
    const auto target = static_cast<float>(targets[i].number());
    const Stretch stretch =
        sizes.empty() ? Stretch{from, ToInteger(length * target), target}
                      : Stretch{from, targets[i].integer(), target / length};
    if (stretch.scale == 1) continue;
    if (stretch.to < 1) return Invalid("it leaves an axis empty");
    SM_ASSIGN_OR_RETURN(y, ResizeAxis(call, y, axes[i], stretch));
  }
  return call.Yield(std::move(y));
}

}  // namespace

std::vector<Operator> ResizeOperators() {
  // The last three attributes only bear on modes that are refused.
  return {
      {"Resize", RunResize, 1, 4,
       "antialias axes coordinate_transformation_mode keep_aspect_ratio_policy "
       "mode nearest_mode cubic_coeff_a exclude_outside extrapolation_value",
       Operator::kTakesLengths, CheckResize},
      {"Upsample", RunResize, 1, 2, "mode scales", Operator::kNone,
       CheckResize},
  };
}

}  // namespace sparse_matmul::internal::onnx_import
