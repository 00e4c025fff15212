#include "tools/import/front/layers/resize.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "layers/model/ops/operations.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/layers/indexing.h"
#include "tools/import/front/passes/fold_constants.h"
#include "tools/import/front/time/length.h"
#include "tools/import/front/time/time_axis.h"

namespace sparse_matmul::internal::importer {
namespace {

using Coordinates = ResizeOptions::Coordinates;
using Rounding = ResizeOptions::Rounding;

// What happens to one axis. Positions are worked out in float32, as ONNX
// Runtime does, since that decides which of two elements is the nearer.
struct AxisChange {
  int64_t from = 0;
  int64_t to = 0;
  float scale = 1;
};

// Where in the input the element at `index` of the output lies.
float Position(Coordinates mode, const AxisChange& change, int64_t index) {
  const auto i = static_cast<float>(index);
  if (mode == Coordinates::kAsymmetric) return i / change.scale;
  if (mode != Coordinates::kHalfPixel && change.to == 1) return 0;
  if (mode != Coordinates::kAlignCorners)
    return (i + 0.5F) / change.scale - 0.5F;
  return i * static_cast<float>(change.from - 1) /
         static_cast<float>(change.to - 1);
}

float Nearest(Rounding mode, float scale, float position) {
  if (mode == Rounding::kUpIfShrinking) {
    mode = scale < 1 ? Rounding::kUp : Rounding::kDown;
  }
  if (mode == Rounding::kDown) return std::floor(position);
  if (mode == Rounding::kUp) return std::ceil(position);
  return mode == Rounding::kHalfUp ? std::round(position)
                                   : std::ceil(position - 0.5F);
}

absl::StatusOr<Tensor> ResizeAxis(const Context& context, const Tensor& x,
                                  int axis, const AxisChange& change,
                                  const ResizeOptions& options) {
  Shape shape = x.shape;
  shape[axis] = change.to;
  SM_RETURN_IF_ERROR(context.CheckSize(shape));
  SM_RETURN_IF_ERROR(context.emitter.CheckLimits());

  const int64_t stride = Strides(x.shape)[axis];
  const auto offset = [&](float index) {
    return std::min(ToInteger(index), change.from - 1) * stride;
  };
  Offsets below = OffsetsOf(x.shape);
  below[axis].clear();
  Offsets above = below;
  Elements shares;
  for (int64_t i = 0; i < change.to; ++i) {
    float position = std::max(Position(options.coordinates, change, i), 0.0F);
    if (!options.linear)
      position = Nearest(options.rounding, change.scale, position);
    below[axis].push_back(offset(std::floor(position)));
    above[axis].push_back(offset(std::ceil(position)));
    shares.push_back(Element::Number(position - std::floor(position)));
  }
  Tensor low = Pick(x, below);
  if (below == above) return low;
  Shape along(x.rank() - axis, 1);
  along[0] = change.to;
  SM_ASSIGN_OR_RETURN(Tensor y, Combine(context, BinaryFunction::kSubtract,
                                        Pick(x, above), low));
  SM_ASSIGN_OR_RETURN(
      y, Combine(context, BinaryFunction::kMultiply, y, {along, shares}));
  return Combine(context, BinaryFunction::kAdd, y, low);
}

// Whether this scale or size leaves the time axis of `x` as it is.
bool KeepsTime(const Context& context, const Tensor& x, Element target,
               bool is_scale) {
  if (is_scale) return target == Element::Number(1);
  const TimeAxis time = x.time.value_or(TimeAxis{});
  if (const std::optional<Length> length = AsLength(target)) {
    return length == AsLength(Sizes(x)[time.axis]);
  }
  return context.traced_length > 0 &&
         target.integer() == context.traced_length * x.frames() + time.extra();
}

// A stream can follow only a scale that repeats each frame.
absl::StatusOr<Tensor> RepeatFrames(const Context& context, const Tensor& x,
                                    int axis, Element scale,
                                    const ResizeOptions& options) {
  const int64_t times = scale.is_integer() ? scale.integer() : 0;
  SM_RETURN_IF_ERROR(
      context.CheckSize({x.size(), std::max<int64_t>(times, 1)}));
  bool repeats = times > 1 && !options.linear &&
                 options.coordinates != Coordinates::kAlignCorners;
  const AxisChange change = {2, 2 * times, static_cast<float>(times)};
  for (int64_t i = times; repeats && i < 2 * times; ++i) {
    repeats = Nearest(options.rounding, change.scale,
                      Position(options.coordinates, change, i)) == 1;
  }
  if (!repeats) return MixesSteps("it resizes the time axis");
  SM_RETURN_IF_ERROR(RequireOneSequence(x));
  std::vector<int64_t> indices = Steps(x.frames() * times, 1);
  for (int64_t& index : indices) index /= times;
  Tensor y = TakeIndices(x, axis, std::move(indices));
  TimeAxis time = x.time.value_or(TimeAxis{});
  for (int64_t* count : {&time.before, &time.after, &time.cached})
    *count *= times;
  y.time = time;
  context.findings.follows_time = context.findings.waits = true;
  return y;
}

}  // namespace

absl::StatusOr<Tensor> Resize(const Context& context, Tensor x,
                              const ResizeOptions& options) {
  if (x.size() == 0) return Invalid("its input is empty");
  if (AnyLength(x.elements())) return UsesLength();
  const std::vector<int>& axes = options.axes;
  const Elements& scales = options.scales;
  const Elements& sizes = options.sizes;
  const Elements& targets = sizes.empty() ? scales : sizes;
  if (targets.size() != axes.size() || (!sizes.empty() && !scales.empty())) {
    return Invalid("it needs either a scale or a size for each axis");
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    if (x.has_time_on(axes[i])) {
      if (KeepsTime(context, x, targets[i], sizes.empty())) continue;
      const Element scale = sizes.empty()
                                ? targets[i]
                                : FoldConstants(BinaryFunction::kDivide,
                                                targets[i], Sizes(x)[axes[i]]);
      SM_ASSIGN_OR_RETURN(x, RepeatFrames(context, x, axes[i], scale, options));
      continue;
    }
    if (targets[i].is_length()) return UsesLength();
    const int64_t from = x.shape[axes[i]];
    const auto length = static_cast<float>(from);
    const auto target = static_cast<float>(targets[i].number());
    const AxisChange change =
        sizes.empty() ? AxisChange{from, ToInteger(length * target), target}
                      : AxisChange{from, targets[i].integer(), target / length};
    if (change.scale == 1) continue;
    if (change.to < 1) return Invalid("it leaves an axis empty");
    SM_ASSIGN_OR_RETURN(x, ResizeAxis(context, x, axes[i], change, options));
  }
  return x;
}

}  // namespace sparse_matmul::internal::importer
