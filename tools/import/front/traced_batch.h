// Runs one stream through a model that was exported with a fixed batch.
//
// Its shapes hold that size in places that cannot be told from others, so the
// model runs as it is, on copies of one row. The emitter computes each result
// once, and an output is then copies of one row too, unless the rows interact.

#ifndef TOOLS_IMPORT_FRONT_TRACED_BATCH_H_
#define TOOLS_IMPORT_FRONT_TRACED_BATCH_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {

// `x` has a size of 1 along `axis`.
Tensor AsBatch(const Tensor& x, int axis, int64_t batch);

// Undoes that for an output, along whichever axis has the copies.
absl::StatusOr<Tensor> FromBatch(const Tensor& y, int64_t batch);

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_TRACED_BATCH_H_
