// Transposed convolution: each position is multiplied by every tap at once, and
// the products that land on the same output are then added up.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_TRANSPOSED_CONVOLUTION_H_
#define TOOLS_IMPORT_FRONT_LAYERS_TRANSPOSED_CONVOLUTION_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/layers/convolution.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

struct TransposedConvOptions {
  WindowOptions window;  // Its pads are cut from the result.
  int64_t groups = 1;
  // Each has an entry for each axis of positions, or is empty.
  Shape output_padding;
  Shape output_shape;  // It overrides the pads.
};

// `x` is [batch, channels, positions...], `weights` is [inputs, a group's
// outputs, taps...], and `bias` may be null. The last two are constant.
absl::StatusOr<Tensor> ConvolveTransposed(Context& context, const Tensor& x,
                                          const Tensor& weights,
                                          const Tensor* bias,
                                          const TransposedConvOptions& options);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_TRANSPOSED_CONVOLUTION_H_
