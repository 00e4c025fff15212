#include "tools/import/front/traced_batch.h"

#include <vector>

#include "numerics/platform/errors.h"
#include "tools/import/front/layers/indexing.h"

namespace sparse_matmul::internal::importer {

Tensor AsBatch(const Tensor& x, int axis, int64_t batch) {
  const Tensor copies = TakeIndices(x, axis, Steps(batch, 0));
  Tensor y = x;
  y.shape = copies.shape;
  y.data = copies.data;
  return y;
}

absl::StatusOr<Tensor> FromBatch(const Tensor& y, int64_t batch) {
  for (int axis = 0; axis < y.rank(); ++axis) {
    if (y.shape[axis] % batch != 0) continue;
    const int64_t size = y.shape[axis] / batch;
    std::vector<int64_t> copies(y.shape[axis]);
    for (int64_t i = 0; i < y.shape[axis]; ++i) copies[i] = i % size;
    if (TakeIndices(y, axis, copies).elements() == y.elements())
      return TakeIndices(y, axis, Steps(size, 1));
  }
  return Invalid("--shape takes an axis of ", batch,
                 " for a batch, but this output has no such axis whose rows "
                 "stay apart. If the axis is time, name it with --time-axis");
}

}  // namespace sparse_matmul::internal::importer
