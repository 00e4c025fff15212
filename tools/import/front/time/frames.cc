#include "tools/import/front/time/frames.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "layers/model/ops/operations.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/emitter.h"
#include "tools/import/front/time/length.h"
#include "tools/import/front/time/time_axis.h"

namespace sparse_matmul::internal::importer {
namespace {

int64_t Modulo(int64_t a, int64_t b) { return (a % b + b) % b; }
int64_t FloorOf(int64_t a, int64_t b) { return (a - Modulo(a, b)) / b; }

bool IsHuge(Element x) { return x.is_constant() && std::abs(x.number()) > 1e9; }

TimeAxis TimeOf(const Tensor& x) { return x.time.value_or(TimeAxis{}); }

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
  if (!length || std::abs(length->scale) != x.frames()) return UsesLength();
  const bool from_end = length->scale > 0;
  const int64_t frames = extra + (from_end ? -length->offset : length->offset);
  return Place{from_end, std::max<int64_t>(frames, 0)};
}

// One frame of `x`, which other frames cannot be combined with.
Tensor SingleFrame(Tensor x) {
  x.time.reset();
  x.from_last_step = true;
  return x;
}

// `count` frames of `step`, which is shaped like `x`, from `first` on and round
// again. Each lies whole, after the one before.
Elements Cycle(const Tensor& x, const Elements& step, int64_t first,
               int64_t count) {
  Offsets offsets = OffsetsOf(x.shape);
  const std::vector<int64_t> own =
      std::exchange(offsets[TimeOf(x).axis], std::vector<int64_t>{0});
  std::vector<int64_t>& frames = *offsets.emplace(offsets.begin());
  for (int64_t i = first; i < first + count; ++i)
    frames.push_back(own[Modulo(i, x.frames())]);
  return Pick(step, offsets);
}

// Lays `count` such frames, from `first` on, along the time axis of `x`.
Tensor Lay(const Tensor& x, const Elements& frames, int64_t first,
           int64_t count) {
  Shape one = x.shape;
  one[TimeOf(x).axis] = 1;
  Offsets offsets = OffsetsOf(one);
  std::vector<int64_t>& along = offsets[TimeOf(x).axis];
  along = Steps(count, Count(one));
  for (int64_t& offset : along) offset += first * Count(one);
  return Pick(Tensor({}, frames, x.time), offsets);
}

// The `past` frames before those of this step, and then its own, end to end.
absl::StatusOr<Elements> RecentFrames(const Context& context, const Tensor& x,
                                      int64_t past) {
  Elements own = Cycle(x, x.elements(), 0, x.frames());
  if (past == 0 || x.size() == 0) return own;
  if (AnyLength(own)) return UsesLength();
  const TimeAxis time = TimeOf(x);
  if (past > time.cached) RecordKeptState(context);
  SM_RETURN_IF_ERROR(CheckHistory(past));
  SM_RETURN_IF_ERROR(CheckShape({past, x.size() / x.frames()}, kMaxDimension));
  // A graph with a cache is evaluated along time only to be examined.
  if (time.cached > 0) return Cycle(x, x.elements(), -past, past + x.frames());
  if (time.before > 0 && !x.pad_frame) {
    return MixesSteps("its time axis is padded in more than one way");
  }
  const Elements pad_frame =
      time.before > 0 ? *x.pad_frame : Elements(x.size());
  // What comes before the first frame must not spoil the state.
  if (time.before < 0 && context.emitter.may_be_undefined() && !x.is_constant())
    own = Cycle(x, OnceBegun(context, x, pad_frame), 0, x.frames());
  const Elements initial = Cycle(x, pad_frame, -past, past);
  Elements frames = initial;
  Elements state;
  if (!AllConstant(pad_frame)) {
    state = context.emitter.AddState(".history", Elements(initial.size()));
    frames = context.emitter.Choose(HasRunFor(context, 1), state, initial);
  } else if (pad_frame != x.elements()) {
    frames = state = context.emitter.AddState(".history", initial);
  }
  frames.insert(frames.end(), own.begin(), own.end());
  if (!state.empty()) {
    context.emitter.SetNext(state, {frames.begin() + x.size(), frames.end()});
    context.Note(absl::StrCat("keeps ", past, past == 1 ? " frame" : " frames",
                              " of the time axis as state"));
  }
  return frames;
}

}  // namespace

Elements HasRunFor(const Context& context, int64_t steps) {
  Emitter& e = context.emitter;
  RecordKeptState(context);
  const Elements count =
      e.AddState(".steps", {Element::Number(static_cast<double>(1 - steps))});
  e.SetNext(count, e.Apply(BinaryFunction::kMin,
                           e.Apply(BinaryFunction::kAdd, count, 1), 1));
  return e.Apply({UnaryFunction::kRelu}, count);
}

Elements OnceBegun(const Context& context, const Tensor& x,
                   const Elements& otherwise) {
  const int64_t late = -TimeOf(x).before;
  const auto begun = [&](int64_t steps) {
    return steps > 0 ? HasRunFor(context, steps)[0] : Element::Number(1);
  };
  Elements frames(x.frames(), begun(late / x.frames()));
  if (late % x.frames() > 0)
    std::fill_n(frames.begin(), late % x.frames(),
                begun(late / x.frames() + 1));
  Offsets offsets;
  for (int axis = 0; axis < x.rank(); ++axis)
    offsets.push_back(Steps(x.shape[axis], x.has_time_on(axis) ? 1 : 0));
  return context.emitter.Choose(Pick(frames, offsets), x.elements(), otherwise);
}

absl::StatusOr<Tensor> Delay(const Context& context, const Tensor& x,
                             int64_t frames) {
  SM_RETURN_IF_ERROR(RequireOneSequence(x));
  const auto turned = [&](const Elements& step) {
    return Lay(x, Cycle(x, step, -frames, x.frames()), 0, x.frames()).data;
  };
  Tensor y = x;
  TimeAxis time = TimeOf(x);
  if (x.is_constant() && !AnyLength(x.elements()) && time.before <= 0) {
    y.data = turned(x.elements());
  } else {
    SM_ASSIGN_OR_RETURN(const Elements recent,
                        RecentFrames(context, x, frames));
    y.data = Lay(x, recent, 0, x.frames()).data;
  }
  if (x.pad_frame) y.pad_frame = turned(*x.pad_frame);
  time.before -= frames;
  time.after += frames;
  y.time = time;
  return y;
}

absl::StatusOr<Tensor> PadTime(Context& context, const Tensor& x,
                               int64_t before, int64_t after,
                               const Elements& pad_frame) {
  SM_RETURN_IF_ERROR(RequireOneSequence(x));
  Tensor padded = x;
  TimeAxis time = TimeOf(x);
  if (before > 0) {
    if (AnyLength(x.elements()) || AnyLength(pad_frame)) return UsesLength();
    // The padding takes the steps that had no frame.
    if (time.before < 0) {
      // A window may hold nothing else, and a maximum pads with the lowest
      // float.
      if (std::any_of(pad_frame.begin(), pad_frame.end(), IsHuge))
        context.emitter.ExpectUndefined();
      padded.data =
          std::make_shared<const Elements>(OnceBegun(context, x, pad_frame));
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
  const TimeAxis time = TimeOf(x);
  if (time.before < 0 || (time.before > 0 && !x.pad_frame) || x.frames() == 0)
    return MixesSteps("it repeats a frame that the first step does not have");
  Offsets offsets = OffsetsOf(x.shape);
  std::vector<int64_t>& along = offsets[time.axis];
  along = std::vector(along.size(), along[Modulo(-time.before, x.frames())]);
  return Pick(time.before == 0 ? x.elements() : *x.pad_frame, offsets);
}

absl::StatusOr<Tensor> TrimTime(Context& context, const Tensor& x,
                                int64_t front, int64_t back) {
  if (front == 0 && back == 0) return x;
  SM_RETURN_IF_ERROR(RequireOneSequence(x));
  if (front > kMaxImportHistory || back > kMaxImportHistory) {
    return MixesSteps("it picks particular steps of the time axis");
  }
  context.findings.follows_time = true;
  Tensor y = x;
  // The last frame that is left may belong to an earlier step.
  if (back > TimeOf(x).after) {
    SM_ASSIGN_OR_RETURN(y, Delay(context, x, back - TimeOf(x).after));
  }
  TimeAxis time = TimeOf(y);
  time.before -= front;
  time.after -= back;
  SM_RETURN_IF_ERROR(CheckHistory(time.before));
  y.time = time;
  return y;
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
    const int64_t frames = traced * x.frames() + time.extra();
    const auto turn_round = [&](Place& place) {
      place = {!place.from_end, std::max<int64_t>(frames - place.frames, 0)};
    };
    const int64_t whole = std::min(traced * x.frames(), frames);
    if (begin.from_end && begin.frames >= whole) turn_round(begin);
    if (!end.from_end && end.frames >= whole) turn_round(end);
  }
  if (!begin.from_end && end.from_end) {
    return TrimTime(context, x, begin.frames, end.frames);
  }
  SM_RETURN_IF_ERROR(RequireOneSequence(x));
  if (begin.from_end) {
    if (end.from_end && end.frames == time.after &&
        begin.frames == end.frames + 1) {
      return SingleFrame(Lay(x, Cycle(x, x.elements(), -1, 1), 0, 1));
    }
    return MixesSteps("it picks particular steps of the time axis");
  }
  if (x.frames() != 1)
    return MixesSteps("it picks particular steps of the time axis");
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

absl::StatusOr<Tensor> CoverWindows(Context& context, const Tensor& x,
                                    int64_t reach, int64_t stride) {
  SM_RETURN_IF_ERROR(RequireOneSequence(x));
  const TimeAxis given = TimeOf(x);
  if (stride > 1)
    context.findings.follows_time = context.findings.groups_frames = true;
  if (x.frames() % stride != 0) {
    RecordKeptState(context);
    AskForMoreFrames(context, x.frames(), stride);
    context.refusal = MixesSteps("it is strided along the time axis");
    stride = x.frames();
  }
  // A step takes the windows that end in it.
  TimeAxis time = given;
  time.before = FloorOf(given.before - reach - 1, stride) + 1;
  time.after = FloorOf(given.extra() - reach - 1, stride) + 1 - time.before;
  time.cached /= stride;
  if (time.after > 0 && time.before < 0 && given.before > time.before) {
    context.findings.waits = true;
    if (!MayWait(context) && context.refusal.ok())
      context.refusal = NeedsFuture();
  }
  const int64_t past = given.before - time.before * stride;
  SM_ASSIGN_OR_RETURN(const Elements recent,
                      RecentFrames(context, x, std::max<int64_t>(past, 0)));
  Tensor y = Lay(x, recent, std::max<int64_t>(-past, 0),
                 x.frames() - stride + reach + 1);
  y.time = context.refusal.ok() ? time : TimeAxis{time.axis};
  return y;
}

absl::Status AlignFrames(Context& context, LayerInputs& inputs,
                         std::vector<Tensor>& delayed) {
  const Tensor* latest = nullptr;
  for (const Tensor* x : inputs) {
    if (x != nullptr && x->time &&
        (latest == nullptr || x->time->before < TimeOf(*latest).before))
      latest = x;
  }
  if (latest == nullptr || !MayWait(context)) return absl::OkStatus();
  const TimeAxis time = TimeOf(*latest);
  delayed.resize(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor* x = inputs[i];
    if (x == nullptr || !x->time || x->time->before == time.before ||
        x->frames() != latest->frames() || x->time->extra() != time.extra())
      continue;
    context.findings.waits = true;
    SM_ASSIGN_OR_RETURN(delayed[i],
                        Delay(context, *x, TimeOf(*x).before - time.before));
    inputs[i] = &delayed[i];
  }
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal::importer
