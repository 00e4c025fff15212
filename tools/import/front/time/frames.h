// Moves frames along the time axis, keeping as state those that a later step
// needs.

#ifndef TOOLS_IMPORT_FRONT_TIME_FRAMES_H_
#define TOOLS_IMPORT_FRONT_TIME_FRAMES_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

// A computed 0 for the first `steps` steps, and 1 from then on.
Elements HasRunFor(const Context& context, int64_t steps);

// The rest require a time axis.

// The elements of `x`, with `otherwise` for the frames that come before its
// first, as some do.
Elements OnceBegun(const Context& context, const Tensor& x,
                   const Elements& otherwise);

// The same sequence, with each frame coming that much later.
absl::StatusOr<Tensor> Delay(const Context& context, const Tensor& x,
                             int64_t frames);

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

// The frames that this step's windows cover, from the start of the first. Its
// `time` is that of the windows.
absl::StatusOr<Tensor> CoverWindows(Context& context, const Tensor& x,
                                    int64_t reach, int64_t stride);

// Delays the inputs of a layer that are ahead of the others. Their replacements
// lie in `delayed`.
absl::Status AlignFrames(Context& context, LayerInputs& inputs,
                         std::vector<Tensor>& delayed);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_TIME_FRAMES_H_
