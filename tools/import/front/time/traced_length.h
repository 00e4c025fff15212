// A model that was exported with a fixed time axis has that length written into
// its shapes. These put the time axis back, where that leaves no doubt.

#ifndef TOOLS_IMPORT_FRONT_TIME_TRACED_LENGTH_H_
#define TOOLS_IMPORT_FRONT_TIME_TRACED_LENGTH_H_

#include <cstdint>

#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

// How many steps' worth of frames `x` had on export: 0 if its time axis is
// dynamic, and -1 if that is no whole number.
int64_t TracedSteps(const Context& context, const Tensor& x);

// If `x` has no time axis, but the same frame all along the axis and the traced
// length of `time`, this is that frame. Otherwise it is `x`.
Tensor WithoutTracedFrames(const Context& context, const Tensor& x,
                           const TimeAxis& time);

// The same frame, when it is no longer known which of its axes is time.
Tensor HideTime(Tensor x);

// For a node that would need earlier frames along `axis`. If the time axis of
// `x` is hidden, and it has one frame along that axis, then it is time.
Tensor AssumeTimeOn(Tensor x, int axis);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_TIME_TRACED_LENGTH_H_
