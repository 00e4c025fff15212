// What may be done along the time axis of a tensor, given that a step sees only
// its own frame and those that it has kept.

#ifndef TOOLS_IMPORT_ONNX_TIME_AXIS_H_
#define TOOLS_IMPORT_ONNX_TIME_AXIS_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tools/import/onnx/call.h"
#include "tools/import/onnx/tensor.h"

namespace sparse_matmul::internal::onnx_import {

// The counter of a Loop over the time axis, as a length.
inline constexpr int64_t kCurrentStep = kSequenceLength / 4;

// Errors for what a whole sequence allows but a stream does not.
absl::Status MixesSteps(absl::string_view cause);
absl::Status NeedsFuture();
absl::Status UsesLength();
bool IsAboutTime(const absl::Status& status);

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
void RequireCarried(const Call& call, const Elements& initial);

// A computed 0 for the first `steps` steps, and 1 from then on.
Elements HasRunFor(Call& call, int64_t steps);

// The rest require a time axis.

// Adds `before` frames equal to `lead`, and `after` that are never read.
absl::StatusOr<Tensor> PadTime(Call& call, const Tensor& x, int64_t before,
                               int64_t after, const Elements& lead);

// The `lead` that repeats the first frame.
absl::StatusOr<Elements> FirstFrame(const Tensor& x);

// Keeps the frames from `begin` to `end` of the whole sequence.
absl::StatusOr<Tensor> SliceTime(Call& call, const Tensor& x, int64_t begin,
                                 int64_t end);

// The frames of the `past` steps before this one, and then its own, end to end.
absl::StatusOr<Elements> RecentFrames(Call& call, const Tensor& x,
                                      int64_t past);

}  // namespace sparse_matmul::internal::onnx_import

#endif  // TOOLS_IMPORT_ONNX_TIME_AXIS_H_
