// Operators that keep every element, and change the shape around them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/onnx/broadcast.h"
#include "tools/import/onnx/length.h"
#include "tools/import/onnx/operators.h"
#include "tools/import/onnx/time_axis.h"
#include "tools/import/onnx/traced_length.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

// The most elements in a shape that may hold the length of an example sequence.
constexpr int64_t kMaxFullSize = kLongestSequence * kMaxDenseWeights;

absl::Status CannotTake(const Tensor& x, const Shape& shape) {
  return Invalid("a tensor of shape ", ShapeName(x.shape),
                 " cannot take the shape ", ShapeName(shape));
}

// How many runs of frames lie end to end in `x`, which has a time axis.
int64_t CountSequences(const Tensor& x) {
  const TimeAxis time = x.time.value_or(TimeAxis{});
  return Count(absl::MakeConstSpan(x.shape).first(time.axis)) * time.sequences;
}

// Gives the first input a new shape for one frame. If it has a time axis, that
// becomes part of `axis`.
absl::Status YieldReshaped(Call& call, const Shape& shape, int axis) {
  const Tensor& x = call.input(0);
  SM_RETURN_IF_ERROR(call.CheckSize(shape));
  if (Count(shape) != Count(x.shape)) return CannotTake(x, shape);
  Tensor y = x;
  y.shape = shape;
  if (y.time) y.time->axis = axis;
  if (y.time && y.size() > 0) {
    // Frames stay whole if the axis starts before one and ends after it.
    const int64_t outer = Count(absl::MakeConstSpan(shape).first(axis));
    y.time->sequences = CountSequences(x) / outer;
    if (CountSequences(x) % outer != 0 ||
        shape[axis] % y.time->sequences != 0) {
      return MixesSteps("it breaks up the time axis");
    }
  }
  return call.Yield(std::move(y));
}

// For a shape that has no room for more than one frame of the time axis.
absl::Status YieldOneFrame(Call& call, const Shape& shape) {
  Tensor y = call.input(0);
  if (Count(shape) != y.size()) return CannotTake(y, shape);
  if (TracedFrames(call, y.time.value_or(TimeAxis{})) != 1) {
    return NeedsOneFrame();
  }
  y.shape = shape;
  return call.Yield(Unplaced(std::move(y)));
}

// An exporter may leave the length of its example sequence in a shape, even if
// the axis is declared dynamic. Only one axis can hold that many whole frames.
absl::Status YieldForAnyLength(Call& call, Shape shape) {
  const Tensor& x = call.input(0);
  if (x.size() == 0 || Count(shape) == 0 || Count(shape) % x.size() != 0) {
    return CannotTake(x, shape);
  }
  const int64_t frames = Count(shape) / x.size();
  if (frames == 1) return YieldOneFrame(call, shape);
  const TimeAxis time = x.time.value_or(TimeAxis{});
  if (call.traced_length == 0) {
    call.Note(absl::StrCat("was exported for ", frames - time.extra(),
                           " steps, and is taken to be for any number"));
  } else if (frames != TracedFrames(call, time)) {
    return CannotTake(x, shape);
  }
  size_t axis = 0;
  while (Count(absl::MakeConstSpan(shape).first(axis + 1)) <=
         CountSequences(x)) {
    ++axis;
  }
  if (shape[axis] % frames != 0) {
    return MixesSteps("it breaks up the time axis");
  }
  shape[axis] /= frames;
  return YieldReshaped(call, shape, static_cast<int>(axis));
}

// For a tensor with no time axis, and a shape that has one. It is then a frame
// of a sequence whose axis goes by another name.
absl::Status YieldAsFrame(Call& call, const FrameShape& frame) {
  Tensor y = call.input(0);
  if (y.is_constant() || Count(frame.shape) != y.size() ||
      frame.time.value_or(TimeAxis{}).before != 0) {
    return NeedsOneFrame();
  }
  y.shape = frame.shape;
  y.time = frame.time;
  return call.Yield(std::move(y));
}

absl::Status RunReshape(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(Elements sizes, call.List("shape", 1));
  if (call.node.Integer("allowzero", 0) == 0) {
    const Elements old_sizes = Sizes(x);
    for (size_t i = 0; i < std::min(sizes.size(), old_sizes.size()); ++i) {
      if (sizes[i].is_zero()) sizes[i] = old_sizes[i];
    }
  }
  SM_ASSIGN_OR_RETURN(FrameShape frame, SplitOffTime(sizes));
  Shape& shape = frame.shape;
  const auto inferred = std::find(shape.begin(), shape.end(), -1);
  if (inferred != shape.end()) *inferred = 1;
  SM_RETURN_IF_ERROR(CheckShape(shape, kMaxFullSize));
  const bool spans_time = x.time && !frame.time;
  if (inferred != shape.end()) {
    const int64_t rest = std::max<int64_t>(Count(shape), 1);
    const int64_t frames = spans_time ? TracedFrames(call, *x.time) : 0;
    *inferred = std::max<int64_t>(frames, 1) * Count(x.shape) / rest;
    if (spans_time && frames == 0) {
      if (x.size() % rest != 0) return MixesSteps("it breaks up the time axis");
      return YieldReshaped(call, shape,
                           static_cast<int>(inferred - shape.begin()));
    }
  }
  if (spans_time) return YieldForAnyLength(call, shape);
  if (!frame.time) return YieldReshaped(call, shape, 0);
  if (!x.time) return YieldAsFrame(call, frame);
  if (frame.time->before != x.time->extra()) return UsesLength();
  return YieldReshaped(call, shape, frame.time->axis);
}

absl::Status RunFlatten(Call& call) {
  const Tensor& x = call.input(0);
  int64_t axis = call.node.Integer("axis", 1);
  if (axis != x.rank()) {
    SM_ASSIGN_OR_RETURN(axis, ResolveAxis(axis, x.rank()));
  }
  const absl::Span<const int64_t> sizes = x.shape;
  return YieldReshaped(call,
                       {Count(sizes.first(axis)), Count(sizes.subspan(axis))},
                       x.time && x.time->axis >= axis ? 1 : 0);
}

absl::Status RunSqueeze(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const auto given, call.Integers("axes", 1));
  SM_ASSIGN_OR_RETURN(const std::vector<int> axes,
                      ResolveAxes(given, x.rank()));
  const bool is_long = x.time && TracedFrames(call, *x.time) != 1;
  Shape shape;
  std::optional<int> time_axis;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool named = std::count(axes.begin(), axes.end(), axis) != 0;
    if (named && x.shape[axis] != 1) {
      return Invalid("the size of axis ", axis, " is not 1");
    }
    const bool is_one = x.shape[axis] == 1 && !(is_long && x.has_time_on(axis));
    if (axes.empty() ? is_one : named) continue;
    if (x.has_time_on(axis)) time_axis = static_cast<int>(shape.size());
    shape.push_back(x.shape[axis]);
  }
  if (x.time && !time_axis) return YieldOneFrame(call, shape);
  return YieldReshaped(call, shape, time_axis.value_or(0));
}

absl::Status RunUnsqueeze(Call& call) {
  Shape shape = call.input(0).shape;
  int time_axis = call.input(0).time.value_or(TimeAxis{}).axis;
  SM_ASSIGN_OR_RETURN(const auto given, call.Integers("axes", 1));
  SM_RETURN_IF_ERROR(CheckShape(Shape(shape.size() + given.size(), 1), 1));
  SM_ASSIGN_OR_RETURN(
      std::vector<int> axes,
      ResolveAxes(given, static_cast<int>(shape.size() + given.size())));
  std::sort(axes.begin(), axes.end());
  for (const int axis : axes) {
    shape.insert(shape.begin() + axis, 1);
    if (axis <= time_axis) ++time_axis;
  }
  return YieldReshaped(call, shape, time_axis);
}

absl::Status RunTranspose(Call& call) {
  const Tensor& x = call.input(0);
  std::vector<int64_t> given = call.node.Integers("perm");
  if (given.empty()) {
    given.resize(x.rank());
    std::iota(given.rbegin(), given.rend(), 0);
  }
  SM_ASSIGN_OR_RETURN(const auto order, ResolveAxes(given, x.rank()));
  if (order.size() != x.shape.size()) return Invalid("perm leaves out an axis");
  return call.Yield(Transposed(x, order));
}

absl::Status RunExpand(Call& call) {
  SM_ASSIGN_OR_RETURN(const Elements sizes, call.List("", 1));
  SM_ASSIGN_OR_RETURN(const FrameShape frame, SplitOffTime(sizes));
  SM_RETURN_IF_ERROR(call.CheckSize(frame.shape));
  const Tensor model(frame.shape, {}, frame.time);
  SM_ASSIGN_OR_RETURN(const auto both,
                      Broadcast(call, {&call.input(0), &model}));
  return call.Yield(both[0]);
}

absl::Status RunTile(Call& call) {
  const Tensor& x = call.input(0);
  SM_ASSIGN_OR_RETURN(const Elements given, call.List("", 1));
  SM_ASSIGN_OR_RETURN(const FrameShape repeats, SplitOffTime(given));
  if (repeats.shape.size() != x.shape.size()) {
    return Invalid("it needs one count for each axis");
  }
  if (x.time && repeats.time) return UsesLength();
  if (x.time && repeats.shape[x.time->axis] != 1) {
    return LosesTime("it repeats the time axis");
  }
  Shape shape = x.shape;
  for (int axis = 0; axis < x.rank(); ++axis)
    shape[axis] *= repeats.shape[axis];
  SM_RETURN_IF_ERROR(call.CheckSize(shape));
  Offsets offsets = OffsetsOf(x.shape);
  for (int axis = 0; axis < x.rank(); ++axis) {
    offsets[axis].resize(shape[axis]);
    for (int64_t i = x.shape[axis]; i < shape[axis]; ++i) {
      offsets[axis][i] = offsets[axis][i - x.shape[axis]];
    }
  }
  Tensor y = Pick(x, offsets);
  if (repeats.time) y.time = repeats.time;
  return call.Yield(std::move(y));
}

absl::Status RunIdentity(Call& call) { return call.Yield(call.input(0)); }

absl::Status RunDropout(Call& call) {
  SM_ASSIGN_OR_RETURN(const double training,
                      call.Number("training_mode", 2, 0));
  if (training != 0) return Invalid("it was exported in training mode");
  const Tensor& x = call.input(0);
  call.outputs = {x, ShapedLike(x, Elements(x.size(), Element::Number(1)))};
  return absl::OkStatus();
}

}  // namespace

std::vector<Operator> ReshapingOperators() {
  constexpr int kLengths = Operator::kTakesLengths;
  return {
      {"Reshape", RunReshape, 2, 2, "allowzero", kLengths},
      {"Flatten", RunFlatten, 1, 1, "axis", kLengths},
      {"Squeeze", RunSqueeze, 1, 2, "axes", kLengths},
      {"Unsqueeze", RunUnsqueeze, 1, 2, "axes", kLengths},
      {"Transpose", RunTranspose, 1, 1, "perm", kLengths},
      {"Expand", RunExpand, 2, 2, "", kLengths},
      {"Tile", RunTile, 2, 2, "", kLengths},
      {"Identity", RunIdentity, 1, 1, "", kLengths},
      {"Dropout", RunDropout, 1, 3, "ratio seed"},
  };
}

}  // namespace sparse_matmul::internal::onnx_import
