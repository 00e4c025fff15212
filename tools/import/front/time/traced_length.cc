#include "tools/import/front/time/traced_length.h"

#include <algorithm>
#include <cstdint>

namespace sparse_matmul::internal::importer {

int64_t TracedSteps(const Context& context, const Tensor& x) {
  if (context.traced_length == 0) return 0;
  const int64_t extra = x.time.value_or(TimeAxis{}).extra();
  const int64_t frames = std::max<int64_t>(x.frames(), 1);
  return extra % frames == 0 ? context.traced_length + extra / frames : -1;
}

Tensor WithoutTracedFrames(const Context& context, const Tensor& x,
                           const TimeAxis& time) {
  const int64_t frames = context.traced_length + time.extra();
  if (x.time || context.traced_length == 0 || frames < 2 ||
      time.axis >= x.rank() || x.shape[time.axis] != frames) {
    return x;
  }
  Tensor frame = x;
  frame.shape[time.axis] = 1;
  if (x.is_shape_only()) return frame;
  Offsets offsets = OffsetsOf(x.shape);
  offsets[time.axis] = Steps(frames, 0);
  if (Pick(x.elements(), offsets) != x.elements()) return x;
  offsets[time.axis].resize(1);
  frame.data = Pick(x, offsets).data;
  frame.pad_frame = nullptr;
  return frame;
}

Tensor HideTime(Tensor x) {
  x.time.reset();
  x.pad_frame = nullptr;
  x.time_is_hidden = true;
  return x;
}

Tensor AssumeTimeOn(Tensor x, int axis) {
  if (x.time_is_hidden && x.shape[axis] == 1) {
    x.time_is_hidden = false;
    x.time = TimeAxis{axis};
  }
  return x;
}

}  // namespace sparse_matmul::internal::importer
