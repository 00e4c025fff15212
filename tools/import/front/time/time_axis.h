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

// Requires a distance along the time axis that a stream may span.
absl::Status CheckHistory(int64_t frames);

// Requires that the frames of a step follow those of the step before.
absl::Status RequireOneSequence(const Tensor& x);
// Requires that a step has just one.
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

// Whether a result may wait for later frames. It may not in a model that is
// made to be run a frame at a time.
bool MayWait(const Context& context);

// For a node that takes `stride` frames at a time, and has `frames` in a step.
// The model is then evaluated again with a longer step.
void AskForMoreFrames(const Context& context, int64_t frames, int64_t stride);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_TIME_TIME_AXIS_H_
