#include "tools/import/onnx/time_axis.h"

#include <cstdlib>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "platform/errors.h"
#include "platform/status_macros.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

// A position is then clearly relative to one end of the sequence.
static_assert(kMaxOnnxHistory < kSequenceLength / 2);

absl::Status CheckHistory(int64_t frames) {
  if (std::abs(frames) <= kMaxOnnxHistory) return absl::OkStatus();
  return MixesSteps(absl::StrCat("it reaches over more than ", kMaxOnnxHistory,
                                 " steps of the time axis"));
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

bool IsAboutTime(const absl::Status& status) {
  return absl::IsFailedPrecondition(status);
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
  return a;
}

absl::StatusOr<FrameShape> SplitOffTime(const Elements& full_shape) {
  FrameShape frame;
  for (const Element element : full_shape) {
    int64_t size = element.integer();
    if (element.is_length()) {
      const bool merged = size % kSequenceLength == 0;
      const int64_t before = merged ? 0 : size - kSequenceLength;
      if (frame.time || !CheckHistory(before).ok()) return UsesLength();
      frame.time = TimeAxis{static_cast<int>(frame.shape.size()), before};
      size = merged ? size / kSequenceLength : 1;
    }
    frame.shape.push_back(size);
  }
  return frame;
}

void RequireCarried(const Call& call, const Elements& initial) {
  for (const Element element : initial) {
    if (!element.is_constant() &&
        call.findings.carried.count(element.value()) == 0) {
      call.findings.carried[element.value()] = DescribeNode(call.node);
    }
  }
}

Elements HasRunFor(Call& call, int64_t steps) {
  Emitter& e = call.emitter;
  call.findings.follows_time = true;
  const Elements count =
      e.AddState(".steps", {Element::Number(static_cast<double>(1 - steps))});
  e.SetNext(count, e.Apply(BinaryFunction::kMin,
                           e.Apply(BinaryFunction::kAdd, count, 1), 1));
  return e.Apply({UnaryFunction::kRelu}, count);
}

absl::StatusOr<Tensor> PadTime(Call& call, const Tensor& x, int64_t before,
                               int64_t after, const Elements& lead) {
  SM_RETURN_IF_ERROR(RequireSingleFrame(x));
  Tensor padded = x;
  TimeAxis time = x.time.value_or(TimeAxis{});
  if (before > 0) {
    if (time.before < 0) {
      // The padding takes the steps that had no frame.
      padded.data = std::make_shared<const Elements>(call.emitter.Choose(
          HasRunFor(call, -time.before), x.elements(), lead));
    }
    const bool uniform = time.before <= 0 || (x.lead && *x.lead == lead);
    padded.lead = uniform ? std::make_shared<const Elements>(lead) : nullptr;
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
  if (before > 0 && x.lead) return *x.lead;
  return MixesSteps("it repeats a frame that the first step does not have");
}

absl::StatusOr<Tensor> SliceTime(Call& call, const Tensor& x, int64_t begin,
                                 int64_t end) {
  TimeAxis time = x.time.value_or(TimeAxis{});
  const int64_t dropped = x.FullShape()[time.axis] - end;
  if (begin == 0 && dropped == 0) return x;
  SM_RETURN_IF_ERROR(RequireSingleFrame(x));
  Tensor sliced = x;
  if (end - begin == 1 && dropped == time.after) {
    sliced.time.reset();
    sliced.from_last_step = true;
    return sliced;
  }
  if (begin > kMaxOnnxHistory || dropped > kMaxOnnxHistory) {
    return MixesSteps("it picks particular steps of the time axis");
  }
  time.before -= begin;
  time.after -= dropped;
  if (time.after < 0) {
    // The last frame that is left belongs to an earlier step: this is a delay.
    SM_ASSIGN_OR_RETURN(Elements frames, RecentFrames(call, x, -time.after));
    frames.resize(x.size());
    sliced.data = std::make_shared<const Elements>(std::move(frames));
    time.before += time.after;
    time.after = 0;
  }
  SM_RETURN_IF_ERROR(CheckHistory(time.before));
  sliced.time = time;
  return sliced;
}

absl::StatusOr<Elements> RecentFrames(Call& call, const Tensor& x,
                                      int64_t past) {
  if (past == 0 || x.size() == 0) return x.elements();
  call.findings.follows_time = true;
  SM_RETURN_IF_ERROR(CheckHistory(past));
  SM_RETURN_IF_ERROR(CheckShape({past, x.size()}, kMaxDimension));
  const bool padded = x.time && x.time->before > 0;
  if (padded && !x.lead) {
    return MixesSteps("its time axis is padded in more than one way");
  }
  const Elements lead = padded ? *x.lead : Elements(x.size());
  const Elements initial = Pick(lead, {Steps(past, 0), Steps(x.size(), 1)});
  Elements frames = initial;
  Elements state;
  if (!AllConstant(lead)) {
    state = call.emitter.AddState(".history", Elements(initial.size()));
    frames = call.emitter.Choose(HasRunFor(call, 1), state, initial);
  } else if (lead != x.elements()) {
    frames = state = call.emitter.AddState(".history", initial);
  }
  frames.insert(frames.end(), x.elements().begin(), x.elements().end());
  if (!state.empty()) {
    call.emitter.SetNext(state, {frames.begin() + x.size(), frames.end()});
    call.Note(absl::StrCat("keeps ", past, past == 1 ? " frame" : " frames",
                           " of the time axis as state"));
  }
  return frames;
}

}  // namespace sparse_matmul::internal::onnx_import
