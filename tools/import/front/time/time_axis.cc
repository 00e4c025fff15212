#include "tools/import/front/time/time_axis.h"

#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>

#include "absl/strings/str_cat.h"
#include "layers/limits.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/time/length.h"

namespace sparse_matmul::internal::importer {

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

absl::Status CheckHistory(int64_t frames) {
  if (std::abs(frames) <= kMaxImportHistory) return absl::OkStatus();
  return MixesSteps(absl::StrCat("it reaches over more than ",
                                 kMaxImportHistory, " steps of the time axis"));
}

absl::Status RequireOneSequence(const Tensor& x) {
  if (!x.time || (x.time->sequences == 1 && x.frames() > 0))
    return absl::OkStatus();
  return RequireSingleFrame(x);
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
      if (frame.time || !length || length->scale < 1) return UsesLength();
      size = length->scale;
      SM_RETURN_IF_ERROR(CheckHistory(length->offset / size));
      frame.time =
          TimeAxis{static_cast<int>(frame.shape.size()), length->offset};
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

bool MayWait(const Context& context) {
  return context.traced_length != 1 && context.findings.caches.empty();
}

void AskForMoreFrames(const Context& context, int64_t frames, int64_t stride) {
  int64_t& factor = context.findings.hop_factor;
  if (factor == 1 && MayWait(context))
    factor = stride / std::gcd(frames, stride);
}

}  // namespace sparse_matmul::internal::importer
