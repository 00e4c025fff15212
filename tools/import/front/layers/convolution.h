// Convolution and pooling: windows are gathered, then multiplied or reduced.
// Tensors are [batch, channels, positions...].

#ifndef TOOLS_IMPORT_FRONT_LAYERS_CONVOLUTION_H_
#define TOOLS_IMPORT_FRONT_LAYERS_CONVOLUTION_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "layers/model/ops/operations.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

enum class Padding {
  kExplicit,  // As `pads` says.
  kValid,     // None.
  // As much as keeps the length, with an odd one at the end or at the start.
  kSameUpper,
  kSameLower,
};

// A list has an entry for each axis of positions, or is empty for the default.
struct WindowOptions {
  Shape strides;
  Shape dilations;
  Shape pads;  // All the starts, then all the ends.
  Padding padding = Padding::kExplicit;
};

struct ConvOptions {
  WindowOptions window;
  int64_t groups = 1;
};

struct PoolOptions {
  Reduction function = Reduction::kMaximum;  // Or kMean.
  Shape kernel;
  WindowOptions window;
  bool counts_padding = false;  // In a mean.
  // A last window that hangs over the end counts too.
  bool rounds_up = false;
};

// `weights` is [outputs, a group's inputs, taps...], and `bias` may be null.
// Both are constant.
absl::StatusOr<Tensor> Convolve(Context& context, const Tensor& x,
                                const Tensor& weights, const Tensor* bias,
                                const ConvOptions& options);

absl::StatusOr<Tensor> Pool(Context& context, const Tensor& x,
                            const PoolOptions& options);

// Moves the channel axis to the end, which is where a Linear leaves it.
Tensor ChannelsLast(const Tensor& x);
// And back.
Tensor ChannelsFirst(const Tensor& x);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_CONVOLUTION_H_
