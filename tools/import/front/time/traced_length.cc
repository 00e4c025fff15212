#include "tools/import/front/time/traced_length.h"

#include <cstdint>

namespace sparse_matmul::internal::importer {

int64_t TracedFrames(const Context& context, const TimeAxis& time) {
  return context.traced_length == 0 ? 0 : context.traced_length + time.extra();
}

Tensor WithoutTracedFrames(const Context& context, const Tensor& x,
                           const TimeAxis& time) {
  const int64_t frames = TracedFrames(context, time);
  if (x.time || frames < 2 || time.axis >= x.rank() ||
      x.shape[time.axis] != frames) {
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
