#include "tools/import/front/time/time_axis.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "layers/model/ops/operations.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/emitter.h"
#include "tools/import/front/time/length.h"

namespace sparse_matmul::internal::importer {
namespace {

absl::Status CheckHistory(int64_t frames) {
  if (std::abs(frames) <= kMaxImportHistory) return absl::OkStatus();
  return MixesSteps(absl::StrCat("it reaches over more than ",
                                 kMaxImportHistory, " steps of the time axis"));
}

// A place in the whole sequence, as a number of frames from one of its ends.
struct Place {
  bool from_end = false;
  int64_t frames = 0;
};

// What a bound of a Slice means, for a sequence that is long enough.
absl::StatusOr<Place> Locate(const Tensor& x, Element bound) {
  const int64_t extra = x.time.value_or(TimeAxis{}).extra();
  if (!bound.is_length()) {
    const int64_t index = bound.integer();
    if (std::abs(index) >= kLongestSequence) return Place{index > 0, 0};
    return Place{index < 0, std::abs(index)};
  }
  const std::optional<Length> length = AsLength(bound);
  if (!length || std::abs(length->scale) != 1) return UsesLength();
  const bool from_end = length->scale == 1;
  const int64_t frames = extra + (from_end ? -length->offset : length->offset);
  return Place{from_end, std::max<int64_t>(frames, 0)};
}

// One frame of `x`, which other frames cannot be combined with.
Tensor SingleFrame(Tensor x) {
  x.time.reset();
  x.from_last_step = true;
  return x;
}

}  // namespace

absl::Status MixesSteps(absl::string_view cause) {
  return absl::FailedPreconditionError(cause);
}

absl::Status NeedsFuture() {
  return MixesSteps("it needs future frames of the time axis");
}

absl::Status UsesLength() {
  return MixesSteps("it depends on the length of the time axis");
}

bool IsMixesSteps(const absl::Status& status) {
  return absl::IsFailedPrecondition(status);
}

absl::Status LosesTime(absl::string_view cause) {
  return absl::OutOfRangeError(cause);
}

bool IsLosesTime(const absl::Status& status) {
  return absl::IsOutOfRange(status);
}

absl::Status NeedsOneFrame(absl::string_view cause) {
  return absl::UnimplementedError(cause);
}

bool IsNeedsOneFrame(const absl::Status& status) {
  return absl::IsUnimplemented(status);
}

absl::Status RequireSingleFrame(const Tensor& x) {
  if (!x.time || x.shape[x.time->axis] == 1) return absl::OkStatus();
  return MixesSteps("it works along an axis into which time has been merged");
}

absl::StatusOr<std::optional<TimeAxis>> CommonTime(
    const std::optional<TimeAxis>& a, const std::optional<TimeAxis>& b) {
  if (!a || !b) return a ? a : b;
  if (a->axis != b->axis) {
    return MixesSteps(
        "it combines every step of the time axis with the others");
  }
  if (a->before != b->before || a->after != b->after) return NeedsFuture();
  if (a->sequences != b->sequences) {
    return LosesTime("the time axis is merged into its inputs differently");
  }
  return a->cached <= b->cached ? a : b;
}

absl::StatusOr<FrameShape> SplitOffTime(const Elements& full_shape) {
  FrameShape frame;
  for (const Element element : full_shape) {
    int64_t size = element.integer();
    if (element.is_length()) {
      const std::optional<Length> length = AsLength(element);
      if (frame.time || !length || length->scale < 1 ||
          length->offset % length->scale != 0) {
        return UsesLength();
      }
      size = length->scale;
      SM_RETURN_IF_ERROR(CheckHistory(length->offset / size));
      frame.time =
          TimeAxis{static_cast<int>(frame.shape.size()), length->offset / size};
    }
    frame.shape.push_back(size);
  }
  return frame;
}

void RequireCarried(const Context& context, const Elements& initial) {
  for (const Element element : initial) {
    if (!element.is_constant() &&
        context.findings.carried.count(element.value()) == 0) {
      context.findings.carried[element.value()] = context.layer;
    }
  }
}

void RecordKeptState(const Context& context) {
  context.findings.follows_time = true;
  context.findings.stateful_nodes.push_back(context.layer);
}

void RecordMissingHistory(const Context& context, const Tensor& x) {
  context.findings.missing_history.push_back(
      {context.layer, x.time.has_value()});
}

Elements HasRunFor(const Context& context, int64_t steps) {
  Emitter& e = context.emitter;
  RecordKeptState(context);
  const Elements count =
      e.AddState(".steps", {Element::Number(static_cast<double>(1 - steps))});
  e.SetNext(count, e.Apply(BinaryFunction::kMin,
                           e.Apply(BinaryFunction::kAdd, count, 1), 1));
  return e.Apply({UnaryFunction::kRelu}, count);
}

absl::StatusOr<Tensor> PadTime(Context& context, const Tensor& x,
                               int64_t before, int64_t after,
                               const Elements& pad_frame) {
  SM_RETURN_IF_ERROR(RequireSingleFrame(x));
  Tensor padded = x;
  TimeAxis time = x.time.value_or(TimeAxis{});
  if (before > 0) {
    if (AnyLength(x.elements()) || AnyLength(pad_frame)) return UsesLength();
    if (time.before < 0) {
      // The padding takes the steps that had no frame.
      padded.data = std::make_shared<const Elements>(context.emitter.Choose(
          HasRunFor(context, -time.before), x.elements(), pad_frame));
    }
    const bool uniform =
        time.before <= 0 || (x.pad_frame && *x.pad_frame == pad_frame);
    padded.pad_frame =
        uniform ? std::make_shared<const Elements>(pad_frame) : nullptr;
  }
  time.before += before;
  time.after += after;
  SM_RETURN_IF_ERROR(CheckHistory(time.before));
  SM_RETURN_IF_ERROR(CheckHistory(time.after));
  padded.time = time;
  return padded;
}

absl::StatusOr<Elements> FirstFrame(const Tensor& x) {
  const int64_t before = x.time.value_or(TimeAxis{}).before;
  if (before == 0) return x.elements();
  if (before > 0 && x.pad_frame) return *x.pad_frame;
  return MixesSteps("it repeats a frame that the first step does not have");
}

absl::StatusOr<Tensor> TrimTime(Context& context, const Tensor& x,
                                int64_t front, int64_t back) {
  if (front == 0 && back == 0) return x;
  SM_RETURN_IF_ERROR(RequireSingleFrame(x));
  if (front > kMaxImportHistory || back > kMaxImportHistory) {
    return MixesSteps("it picks particular steps of the time axis");
  }
  context.findings.follows_time = true;
  Tensor sliced = x;
  TimeAxis time = x.time.value_or(TimeAxis{});
  time.before -= front;
  time.after -= back;
  if (time.after < 0) {
    // The last frame that is left belongs to an earlier step: this is a delay.
    SM_ASSIGN_OR_RETURN(Elements frames, RecentFrames(context, x, -time.after));
    frames.resize(x.size());
    sliced.data = std::make_shared<const Elements>(std::move(frames));
    time.before += time.after;
    time.after = 0;
  }
  SM_RETURN_IF_ERROR(CheckHistory(time.before));
  sliced.time = time;
  return sliced;
}

absl::StatusOr<Tensor> SliceTime(Context& context, const Tensor& x,
                                 Element first, Element last) {
  const TimeAxis time = x.time.value_or(TimeAxis{});
  if (first.is_zero() && last.is_length() && AsLength(last) &&
      AsLength(last) == AsLength(Sizes(x)[time.axis])) {
    return x;
  }
  SM_ASSIGN_OR_RETURN(Place begin, Locate(x, first));
  SM_ASSIGN_OR_RETURN(Place end, Locate(x, last));
  if (const int64_t traced = context.traced_length; traced > 0) {
    // An exporter writes the length of a fixed axis as a number.
    const int64_t frames = traced + time.extra();
    const auto turn_round = [&](Place& place) {
      place = {!place.from_end, std::max<int64_t>(frames - place.frames, 0)};
    };
    const int64_t whole = std::min(traced, frames);
    if (begin.from_end && begin.frames >= whole) turn_round(begin);
    if (!end.from_end && end.frames >= whole) turn_round(end);
  }
  if (!begin.from_end && end.from_end) {
    return TrimTime(context, x, begin.frames, end.frames);
  }
  SM_RETURN_IF_ERROR(RequireSingleFrame(x));
  if (begin.from_end) {
    if (end.from_end && end.frames == time.after &&
        begin.frames == end.frames + 1) {
      return SingleFrame(x);
    }
    return MixesSteps("it picks particular steps of the time axis");
  }
  // These two are harmless on a batch of one, unless what follows is not.
  if (begin.frames == 0 && end.frames > 1) {
    context.refusal = LosesTime(absl::StrCat("it cuts the time axis off after ",
                                             end.frames, " frames"));
    return x;
  }
  if (begin.frames != 0 || end.frames != 1 || time.before != 0) {
    return MixesSteps("it picks particular steps of the time axis");
  }
  context.refusal = LosesTime("it picks particular steps of the time axis");
  return SingleFrame(x);
}

absl::StatusOr<Elements> RecentFrames(Context& context, const Tensor& x,
                                      int64_t past) {
  if (past == 0 || x.size() == 0) return x.elements();
  if (AnyLength(x.elements())) return UsesLength();
  const int64_t cached = x.time.value_or(TimeAxis{}).cached;
  if (past > cached) RecordKeptState(context);
  SM_RETURN_IF_ERROR(CheckHistory(past));
  SM_RETURN_IF_ERROR(CheckShape({past, x.size()}, kMaxDimension));
  // A graph with a cache is evaluated along time only to be examined.
  if (cached > 0) {
    return Pick(x.elements(), {Steps(past + 1, 0), Steps(x.size(), 1)});
  }
  const bool padded = x.time && x.time->before > 0;
  if (padded && !x.pad_frame) {
    return MixesSteps("its time axis is padded in more than one way");
  }
  const Elements pad_frame = padded ? *x.pad_frame : Elements(x.size());
  const Elements initial =
      Pick(pad_frame, {Steps(past, 0), Steps(x.size(), 1)});
  Elements frames = initial;
  Elements state;
  if (!AllConstant(pad_frame)) {
    state = context.emitter.AddState(".history", Elements(initial.size()));
    frames = context.emitter.Choose(HasRunFor(context, 1), state, initial);
  } else if (pad_frame != x.elements()) {
    frames = state = context.emitter.AddState(".history", initial);
  }
  frames.insert(frames.end(), x.elements().begin(), x.elements().end());
  if (!state.empty()) {
    context.emitter.SetNext(state, {frames.begin() + x.size(), frames.end()});
    context.Note(absl::StrCat("keeps ", past, past == 1 ? " frame" : " frames",
                              " of the time axis as state"));
  }
  return frames;
}

}  // namespace sparse_matmul::internal::importer
