// Layers that select elements. Indices are constant, and count from the end if
// they are negative.

#ifndef TOOLS_IMPORT_FRONT_LAYERS_INDEXING_H_
#define TOOLS_IMPORT_FRONT_LAYERS_INDEXING_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/import/front/context.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

// `x` at some indices of one axis, each in range or kOutside.
Tensor TakeIndices(const Tensor& x, int axis, std::vector<int64_t> indices,
                   Element fill = {});

// As x[first:last:step] in Python. A bound may be a length.
absl::StatusOr<Tensor> SliceAxis(Context& context, const Tensor& x, int axis,
                                 Element first, Element last, int64_t step);

// With no `sizes`, the parts are equal but for the last.
absl::StatusOr<std::vector<Tensor>> SplitAxis(const Tensor& x, int axis,
                                              int64_t parts,
                                              std::vector<int64_t> sizes);

// As numpy.take(x, given, axis).
absl::StatusOr<Tensor> GatherAlong(Context& context, Tensor x, int axis,
                                   const Tensor& given);

// Assigns `updates` to parts of `x`. The last axis of `indices` holds the place
// of a part along the first axes of `x`.
absl::StatusOr<Tensor> Scatter(const Tensor& x, const Tensor& indices,
                               const Tensor& updates);

// As numpy.take_along_axis, and a copy of `x` after numpy.put_along_axis.
absl::StatusOr<Tensor> TakeAlong(const Tensor& x, int axis,
                                 const Tensor& indices);
absl::StatusOr<Tensor> PutAlong(const Tensor& x, int axis,
                                const Tensor& indices, const Tensor& updates);

// The places of the `count` largest or least of constant `x` along an axis, in
// order. Of equal ones, the first comes first.
absl::StatusOr<Tensor> PlacesOfTop(const Tensor& x, int axis, int64_t count,
                                   bool largest);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_LAYERS_INDEXING_H_
