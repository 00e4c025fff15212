#include "tools/import/onnx/traced_length.h"

namespace sparse_matmul::internal::onnx_import {

int64_t TracedFrames(const Call& call, const TimeAxis& time) {
  return call.traced_length == 0 ? 0 : call.traced_length + time.extra();
}

Tensor WithoutTracedFrames(const Call& call, const Tensor& x,
                           const TimeAxis& time) {
  const int64_t frames = TracedFrames(call, time);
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
  frame.lead = nullptr;
  return frame;
}

Tensor Unplaced(Tensor x) {
  x.time.reset();
  x.lead = nullptr;
  x.unplaced = true;
  return x;
}

Tensor Placed(Tensor x, int axis) {
  if (x.unplaced && x.shape[axis] == 1) {
    x.unplaced = false;
    x.time = TimeAxis{axis};
  }
  return x;
}

}  // namespace sparse_matmul::internal::onnx_import
