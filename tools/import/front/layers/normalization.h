// Softmax and the normalizations, which are made of reductions.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_NORMALIZATION_H_
#define TOOLS_IMPORT_FRONT_LAYERS_NORMALIZATION_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

absl::StatusOr<Tensor> Softmax(const Context& context, const Tensor& x,
                               const std::vector<int>& axes, bool logarithm);

struct Standardized {
  Tensor y;
  // One for each run. The first is empty unless the mean was removed.
  Elements mean;
  Elements deviation;
};

// Gives `x` a mean square of one over `axes`, after removing its mean if asked.
absl::StatusOr<Standardized> Standardize(const Context& context,
                                         const Tensor& x,
                                         const std::vector<int>& axes,
                                         double epsilon, bool center);

// In the rest, `x` is [batch, channels, positions...], and each list has a
// number for each channel.

absl::StatusOr<Tensor> ScaleChannels(const Context& context, const Tensor& x,
                                     const Elements& scale,
                                     const Elements& bias);

// Standardizes each group of channels. `groups` divides their number.
absl::StatusOr<Tensor> NormalizeGroups(const Context& context, const Tensor& x,
                                       int64_t groups, double epsilon);

struct BatchNorm {
  Elements scale;
  Elements bias;
  Elements mean;
  Elements variance;
  double epsilon = 0;
};

absl::StatusOr<Tensor> NormalizeBatch(const Context& context, const Tensor& x,
                                      const BatchNorm& norm);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_NORMALIZATION_H_
