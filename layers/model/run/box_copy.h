// Copies a box of floats, in whichever way suits its strides.

#ifndef LAYERS_MODEL_RUN_BOX_COPY_H_
#define LAYERS_MODEL_RUN_BOX_COPY_H_

#include <array>

#include "layers/model/graph/boxes.h"

namespace sparse_matmul::internal {

class BoxCopy {
 public:
  using Axes = std::array<Box::Axis, Box::kMostAxes>;

  explicit BoxCopy(const Box& box);

  // Each points at the box's first element.
  void operator()(const float* from, float* to) const {
    copy_(axes_, from, to);
  }

 private:
  Axes axes_;  // The innermost first.
  void (*copy_)(const Axes&, const float*, float*);
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_RUN_BOX_COPY_H_
