#include "tools/import/front/layers/reshaping.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "layers/limits.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/broadcast.h"
#include "tools/import/front/time/frames.h"
#include "tools/import/front/time/length.h"
#include "tools/import/front/time/time_axis.h"
#include "tools/import/front/time/traced_length.h"

namespace sparse_matmul::internal::importer {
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

// Gives `x` a new shape for one frame. If it has a time axis, that becomes part
// of `axis`.
absl::StatusOr<Tensor> WithFrameShape(const Context& context, const Tensor& x,
                                      const Shape& shape, int axis) {
  SM_RETURN_IF_ERROR(context.CheckSize(shape));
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
    // Frames that are stacked must start together.
    const int64_t stacked = std::max<int64_t>(x.frames() / y.frames(), 1);
    if (stacked > 1) context.findings.groups_frames = true;
    if (const int64_t late = (y.time->before % stacked + stacked) % stacked;
        late > 0 && y.time->extra() % stacked == 0 && MayWait(context)) {
      context.findings.waits = true;
      SM_ASSIGN_OR_RETURN(const Tensor delayed, Delay(context, x, late));
      return WithFrameShape(context, delayed, shape, axis);
    }
    for (int64_t* count : {&y.time->before, &y.time->after, &y.time->cached}) {
      if (*count * y.frames() % x.frames() != 0)
        return MixesSteps("it breaks up the time axis");
      *count = *count * y.frames() / x.frames();
    }
  }
  return y;
}

// For a shape that has no room for more than one frame of the time axis.
absl::StatusOr<Tensor> AsOneFrame(const Context& context, Tensor y,
                                  const Shape& shape) {
  if (Count(shape) != y.size()) return CannotTake(y, shape);
  if (TracedSteps(context, y) != 1) {
    return NeedsOneFrame();
  }
  y.shape = shape;
  return HideTime(std::move(y));
}

// An exporter may leave the length of its example sequence in a shape, even if
// the axis is declared dynamic. Only one axis can hold that many whole frames.
absl::StatusOr<Tensor> ForAnyLength(const Context& context, const Tensor& x,
                                    Shape shape) {
  if (x.size() == 0 || Count(shape) == 0 || Count(shape) % x.size() != 0) {
    return CannotTake(x, shape);
  }
  const int64_t frames = Count(shape) / x.size();
  if (frames == 1) return AsOneFrame(context, x, shape);
  const TimeAxis time = x.time.value_or(TimeAxis{});
  if (context.traced_length == 0) {
    context.Note(absl::StrCat("was exported for ",
                              frames - time.extra() / x.frames(),
                              " steps, and is taken to be for any number"));
  } else if (frames != TracedSteps(context, x)) {
    return CannotTake(x, shape);
  }
  size_t axis = 0;
  while (Count(absl::MakeConstSpan(shape).first(axis + 1)) <=
         CountSequences(x)) {
    ++axis;
  }
  if (shape[axis] % frames != 0) {
    if (context.traced_length > 0)
      AskForMoreFrames(context, shape[axis], frames);
    return MixesSteps("it breaks up the time axis");
  }
  shape[axis] /= frames;
  return WithFrameShape(context, x, shape, static_cast<int>(axis));
}

// For a tensor with no time axis, and a shape that has one. It is then a frame
// of a sequence whose axis goes by another name.
absl::StatusOr<Tensor> AsFrame(Tensor y, const FrameShape& frame) {
  if (y.is_constant() || Count(frame.shape) != y.size() ||
      frame.time.value_or(TimeAxis{}).before != 0) {
    return NeedsOneFrame();
  }
  y.shape = frame.shape;
  y.time = frame.time;
  return y;
}

}  // namespace

absl::StatusOr<Tensor> Reshape(const Context& context, const Tensor& x,
                               const Elements& sizes) {
  SM_ASSIGN_OR_RETURN(FrameShape frame, SplitOffTime(sizes));
  Shape& shape = frame.shape;
  const auto inferred = std::find(shape.begin(), shape.end(), -1);
  if (inferred != shape.end()) *inferred = 1;
  SM_RETURN_IF_ERROR(CheckShape(shape, kMaxFullSize));
  const bool spans_time = x.time && !frame.time;
  if (inferred != shape.end()) {
    const int64_t rest = std::max<int64_t>(Count(shape), 1);
    const int64_t frames = spans_time ? TracedSteps(context, x) : 0;
    *inferred = std::max<int64_t>(frames, 1) * Count(x.shape) / rest;
    if (spans_time && frames == 0) {
      if (x.size() % rest != 0) {
        AskForMoreFrames(context, x.size(), rest);
        return MixesSteps("it breaks up the time axis");
      }
      return WithFrameShape(context, x, shape,
                            static_cast<int>(inferred - shape.begin()));
    }
  }
  if (spans_time) return ForAnyLength(context, x, shape);
  if (!frame.time) return WithFrameShape(context, x, shape, 0);
  if (!x.time) return AsFrame(x, frame);
  if (frame.time->before * x.frames() !=
      x.time->extra() * shape[frame.time->axis])
    return UsesLength();
  return WithFrameShape(context, x, shape, frame.time->axis);
}

absl::StatusOr<Tensor> Flatten(const Context& context, const Tensor& x,
                               int axis) {
  const absl::Span<const int64_t> sizes = x.shape;
  return WithFrameShape(context, x,
                        {Count(sizes.first(axis)), Count(sizes.subspan(axis))},
                        x.time && x.time->axis >= axis ? 1 : 0);
}

absl::StatusOr<Tensor> Squeeze(const Context& context, const Tensor& x,
                               const std::vector<int>& axes) {
  const bool is_long = x.time && TracedSteps(context, x) != 1;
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
  if (x.time && !time_axis) return AsOneFrame(context, x, shape);
  return WithFrameShape(context, x, shape, time_axis.value_or(0));
}

absl::StatusOr<Tensor> Unsqueeze(const Context& context, const Tensor& x,
                                 const std::vector<int64_t>& given) {
  Shape shape = x.shape;
  int time_axis = x.time.value_or(TimeAxis{}).axis;
  SM_RETURN_IF_ERROR(CheckShape(Shape(shape.size() + given.size(), 1), 1));
  SM_ASSIGN_OR_RETURN(
      std::vector<int> axes,
      ResolveAxes(given, static_cast<int>(shape.size() + given.size())));
  std::sort(axes.begin(), axes.end());
  for (const int axis : axes) {
    shape.insert(shape.begin() + axis, 1);
    if (axis <= time_axis) ++time_axis;
  }
  return WithFrameShape(context, x, shape, time_axis);
}

absl::StatusOr<Tensor> Expand(const Context& context, const Tensor& x,
                              const Elements& sizes) {
  SM_ASSIGN_OR_RETURN(const FrameShape frame, SplitOffTime(sizes));
  SM_RETURN_IF_ERROR(context.CheckSize(frame.shape));
  const Tensor model(frame.shape, {}, frame.time);
  SM_ASSIGN_OR_RETURN(const auto both, Broadcast(context, {&x, &model}));
  return both[0];
}

absl::StatusOr<Tensor> Repeat(const Context& context, const Tensor& x,
                              const Elements& counts) {
  SM_ASSIGN_OR_RETURN(const FrameShape repeats, SplitOffTime(counts));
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
  SM_RETURN_IF_ERROR(context.CheckSize(shape));
  Offsets offsets = OffsetsOf(x.shape);
  for (int axis = 0; axis < x.rank(); ++axis) {
    offsets[axis].resize(shape[axis]);
    for (int64_t i = x.shape[axis]; i < shape[axis]; ++i) {
      offsets[axis][i] = offsets[axis][i - x.shape[axis]];
    }
  }
  Tensor y = Pick(x, offsets);
  if (repeats.time) {
    y.time = repeats.time;
    y.time->before *= x.shape[y.time->axis];
  }
  return y;
}

}  // namespace sparse_matmul::internal::importer
