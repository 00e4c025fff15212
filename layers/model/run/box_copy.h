// Copies a box of floats, in whichever way suits its strides.

#ifndef LAYERS_MODEL_RUN_BOX_COPY_H_
#define LAYERS_MODEL_RUN_BOX_COPY_H_

#include <array>

#include "layers/model/graph/boxes.h"
#include "numerics/kernels/kernel_table.h"

namespace sparse_matmul::internal {

class BoxCopy {
 public:
  BoxCopy(const Box& box, CopyKernel kernel);

  // Copies one for each place along `columns`. Each pointer is to the first
  // element of the first.
  void operator()(const float* from, float* to, Box::Axis columns) const;

 private:
  std::array<Box::Axis, Box::kMostAxes> axes_;  // The innermost first.
  CopyKernel kernel_;
  // Does the two innermost axes. Without it, the kernel does.
  void (*plane_)(Box::Axis, Box::Axis, const float*, float*);
};

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_RUN_BOX_COPY_H_
