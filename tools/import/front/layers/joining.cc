#include "tools/import/front/layers/joining.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/layers/indexing.h"
#include "tools/import/front/time/frames.h"
#include "tools/import/front/time/time_axis.h"
#include "tools/import/front/time/traced_length.h"

namespace sparse_matmul::internal::importer {
namespace {

// Puts a cache that the model carries ahead of the sequence. Such a model runs
// on one frame at a time, so the result only serves to examine what follows.
absl::StatusOr<Tensor> JoinCache(Context& context, const Tensor& cache,
                                 Tensor y) {
  if (cache.from_last_step) return NeedsFuture();
  SM_RETURN_IF_ERROR(RequireSingleFrame(y));
  for (const Element element : cache.elements()) {
    if (element.is_constant()) continue;
    context.findings.caches.try_emplace(element.value(), context.layer);
  }
  TimeAxis time = y.time.value_or(TimeAxis{});
  time.before += cache.shape[time.axis];
  time.cached += cache.shape[time.axis];
  y.time = time;
  y.pad_frame = nullptr;
  context.refusal = LosesTime("it puts computed frames ahead of the time axis");
  return y;
}

// Joining equal constant frames to a sequence is padding it.
absl::StatusOr<Tensor> ConcatAlongTime(Context& context,
                                       const std::vector<Tensor>& parts,
                                       int axis) {
  const auto sequence =
      std::find_if(parts.begin(), parts.end(),
                   [](const Tensor& part) { return part.time.has_value(); });
  Tensor y = *sequence;
  for (auto part = sequence + 1; part != parts.end(); ++part) {
    if (part->time) return LosesTime("it joins sequences end to end");
    SM_ASSIGN_OR_RETURN(y, PadTime(context, y, 0, part->shape[axis], {}));
  }
  for (auto part = sequence; part != parts.begin();) {
    const Tensor& padding = *--part;
    const int64_t frames = padding.shape[axis];
    if (frames == 0) continue;
    if (!padding.is_constant()) {
      SM_ASSIGN_OR_RETURN(y, JoinCache(context, padding, y));
      continue;
    }
    if (TakeIndices(padding, axis, Steps(frames, 0)).elements() !=
        padding.elements()) {
      return MixesSteps("it pads the time axis with frames that differ");
    }
    SM_ASSIGN_OR_RETURN(
        y,
        PadTime(context, y, frames, 0,
                TakeIndices(padding, axis, Steps(y.frames(), 0)).elements()));
  }
  return y;
}

// The inputs of a Concat, as they are read in a model exported on one frame.
std::vector<Tensor> PartsOfOneFrame(const Context& context,
                                    const LayerInputs& inputs, int axis) {
  std::vector<Tensor> parts;
  bool constants = true;  // Of the parts so far.
  for (const Tensor* given : inputs) {
    Tensor& part = parts.emplace_back(*given);
    if (part.is_constant() || part.rank() <= axis) continue;
    if (constants && parts.size() > 1 && given == inputs.back() &&
        part.shape[axis] == 1 && !part.has_time_on(axis)) {
      context.findings.suspects_one_frame = true;
      part = AssumeTimeOn(part, axis);
    } else if (!constants && part.has_time_on(axis) &&
               TracedSteps(context, part) == 1) {
      // What comes before it is the model's own cache.
      part = HideTime(part);
    }
    constants = false;
  }
  return parts;
}

// The index that position `i` of a padded axis reads.
int64_t PaddedIndex(PadMode mode, int64_t i, int64_t size) {
  if (i >= 0 && i < size) return i;
  if (mode == PadMode::kConstant || size == 0) return kOutside;
  if (mode == PadMode::kWrap) return (i % size + size) % size;
  if (mode == PadMode::kEdge || size == 1) return i < 0 ? 0 : size - 1;
  const int64_t phase = std::abs(i) % (2 * size - 2);
  return phase < size ? phase : 2 * size - 2 - phase;
}

}  // namespace

absl::StatusOr<Tensor> Concatenate(Context& context, const LayerInputs& inputs,
                                   int axis) {
  std::vector<Tensor> parts = PartsOfOneFrame(context, inputs, axis);
  std::optional<TimeAxis> time;
  for (const Tensor& part : parts) {
    SM_ASSIGN_OR_RETURN(time, CommonTime(time, part.time));
  }
  for (Tensor& part : parts) {
    if (time && time->axis != axis) {
      part = WithoutTracedFrames(context, part, *time);
    }
  }
  Shape shape = parts[0].shape;
  shape[axis] = 0;
  bool time_is_hidden = false;
  for (const Tensor& part : parts) {
    Shape fitted = part.shape;
    if (fitted.size() == shape.size()) fitted[axis] = shape[axis];
    if (fitted != shape) {
      return Invalid("shapes ", ShapeName(parts[0].shape), " and ",
                     ShapeName(part.shape), " cannot be joined");
    }
    shape[axis] += part.shape[axis];
    time_is_hidden = time_is_hidden || part.time_is_hidden;
  }
  if (time && time->axis == axis) return ConcatAlongTime(context, parts, axis);
  SM_RETURN_IF_ERROR(context.CheckSize(shape));
  const int64_t outer = Count(absl::MakeConstSpan(shape).first(axis));
  Elements elements;
  for (int64_t i = 0; i < outer && Count(shape) != 0; ++i) {
    for (const Tensor& part : parts) {
      const int64_t run = part.size() / outer;
      const auto first = part.elements().begin() + i * run;
      elements.insert(elements.end(), first, first + run);
    }
  }
  Tensor y(shape, std::move(elements), time);
  y.time_is_hidden = time_is_hidden;
  return y;
}

absl::StatusOr<Tensor> PadAxis(Context& context, Tensor x, int axis,
                               const PadOptions& options) {
  const auto [before, after, mode, fill] = options;
  const auto positive = [](int64_t n) { return std::max<int64_t>(n, 0); };
  if (before > 0 && after <= 0 && x.shape[axis] == 1 && !x.has_time_on(axis) &&
      !x.is_constant()) {
    x = AssumeTimeOn(x, axis);
    context.findings.suspects_one_frame = true;
    if (mode == PadMode::kEdge && !x.has_time_on(axis))
      RecordMissingHistory(context, x);
  }
  if (x.has_time_on(axis)) {
    Elements pad_frame(x.size(), fill);
    if (before > 0 && mode == PadMode::kEdge) {
      SM_ASSIGN_OR_RETURN(pad_frame, FirstFrame(x));
    } else if (before > 0 && mode != PadMode::kConstant) {
      return NeedsFuture();
    }
    SM_ASSIGN_OR_RETURN(const Tensor y, PadTime(context, x, positive(before),
                                                positive(after), pad_frame));
    return TrimTime(context, y, positive(-before), positive(-after));
  }
  Shape shape = x.shape;
  shape[axis] += before + after;
  SM_RETURN_IF_ERROR(context.CheckSize(shape));
  // Negative pads cut first, and the others extend what is left.
  const int64_t first = positive(-before);
  const int64_t kept = positive(x.shape[axis] - first - positive(-after));
  std::vector<int64_t> indices(shape[axis]);
  for (int64_t i = 0; i < shape[axis]; ++i) {
    const int64_t index = PaddedIndex(mode, i - positive(before), kept);
    indices[i] = index == kOutside ? kOutside : first + index;
  }
  return TakeIndices(x, axis, std::move(indices), fill);
}

}  // namespace sparse_matmul::internal::importer
