// What may be done along the time axis of a tensor, given that a step sees only
// its own frame and those that it has kept.

#ifndef TOOLS_IMPORT_FRONT_TIME_TIME_AXIS_H_
#define TOOLS_IMPORT_FRONT_TIME_TIME_AXIS_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

// Errors for what a whole sequence allows but a stream does not: the result for
// one frame depends on frames that a step does not have.
absl::Status MixesSteps(absl::string_view cause);
absl::Status NeedsFuture();
absl::Status UsesLength();
bool IsMixesSteps(const absl::Status& status);

// An error for what a stream cannot follow, but is also done with a batch.
absl::Status LosesTime(absl::string_view cause);
bool IsLosesTime(const absl::Status& status);

// An error for a node that is only valid if the sequence has one frame.
absl::Status NeedsOneFrame(
    absl::string_view cause = "it fixes the time axis at one frame");
bool IsNeedsOneFrame(const absl::Status& status);

// Requires that no other axis has been merged into the time axis.
absl::Status RequireSingleFrame(const Tensor& x);

// The time axis of a result that is made of two tensors, frame by frame.
absl::StatusOr<std::optional<TimeAxis>> CommonTime(
    const std::optional<TimeAxis>& a, const std::optional<TimeAxis>& b);

// The shape of a frame and the time axis, given a shape that may hold a length.
struct FrameShape {
  Shape shape;
  std::optional<TimeAxis> time;
};
absl::StatusOr<FrameShape> SplitOffTime(const Elements& full_shape);

// Records that a recurrence along the time axis starts from `initial`.
void RequireCarried(const Context& context, const Elements& initial);

// Records that the stream keeps something for this node, from step to step.
void RecordKeptState(const Context& context);

// Records that this node would need the frames before `x`, if it were a stream.
void RecordMissingHistory(const Context& context, const Tensor& x);

// A computed 0 for the first `steps` steps, and 1 from then on.
Elements HasRunFor(const Context& context, int64_t steps);

// The rest require a time axis.

// Adds `before` frames equal to `pad_frame`, and `after` that are never read.
absl::StatusOr<Tensor> PadTime(Context& context, const Tensor& x,
                               int64_t before, int64_t after,
                               const Elements& pad_frame);

// The `pad_frame` that repeats the first frame.
absl::StatusOr<Elements> FirstFrame(const Tensor& x);

// Drops frames from the start and from the end of the whole sequence.
absl::StatusOr<Tensor> TrimTime(Context& context, const Tensor& x,
                                int64_t front, int64_t back);

// Keeps the frames from `first` up to `last`, which are as Slice has them.
absl::StatusOr<Tensor> SliceTime(Context& context, const Tensor& x,
                                 Element first, Element last);

// The frames of the `past` steps before this one, and then its own, end to end.
absl::StatusOr<Elements> RecentFrames(Context& context, const Tensor& x,
                                      int64_t past);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_TIME_TIME_AXIS_H_
