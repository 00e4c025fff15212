// A model that is one linear layer.

#ifndef TOOLS_IMPORT_MATRICES_LONE_LAYER_H_
#define TOOLS_IMPORT_MATRICES_LONE_LAYER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "sparse_matmul/internal/block_csr.h"
#include "tools/import/arrays/array.h"
#include "tools/import/arrays/stored_array.h"

namespace sparse_matmul::internal {

// [outputs, inputs], once axes of size 1 are dropped, the last first. Fails
// unless a model's matrix may have that shape.
absl::StatusOr<std::vector<int64_t>> ShapeAsMatrix(std::vector<int64_t> shape);

// Requires such a shape, and finite values.
absl::StatusOr<BlockCsr> ToWeights(const Array& weights);

// Requires a finite value for each row.
absl::Status CheckBias(const Array& bias, const BlockCsr& weights);

// Whether an archive has one matrix and nothing else, under a name that does
// not say that it is transposed or recurrent.
bool IsOneMatrix(const NamedArrays& arrays);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_MATRICES_LONE_LAYER_H_
