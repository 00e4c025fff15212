// Layers that keep every element, and change the shape around them. A size or a
// count may be the length of the time axis.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_RESHAPING_H_
#define TOOLS_IMPORT_FRONT_LAYERS_RESHAPING_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

// One size may be -1, for all that the others leave.
absl::StatusOr<Tensor> Reshape(const Context& context, const Tensor& x,
                               const Elements& sizes);

// Into two axes, of which the second starts at `axis`.
absl::StatusOr<Tensor> Flatten(const Context& context, const Tensor& x,
                               int axis);

// With no `axes`, drops all those of size 1.
absl::StatusOr<Tensor> Squeeze(const Context& context, const Tensor& x,
                               const std::vector<int>& axes);

// Adds axes of size 1, at the `given` places in the result.
absl::StatusOr<Tensor> Unsqueeze(const Context& context, const Tensor& x,
                                 const std::vector<int64_t>& given);

// Broadcasts.
absl::StatusOr<Tensor> Expand(const Context& context, const Tensor& x,
                              const Elements& sizes);

// As numpy.tile, with a count for each axis.
absl::StatusOr<Tensor> Repeat(const Context& context, const Tensor& x,
                              const Elements& counts);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_RESHAPING_H_
