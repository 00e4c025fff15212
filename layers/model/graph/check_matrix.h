// Validates a matrix, apart from the operation that holds it.

#ifndef LAYERS_MODEL_GRAPH_CHECK_MATRIX_H_
#define LAYERS_MODEL_GRAPH_CHECK_MATRIX_H_

#include "absl/status/status.h"
#include "layers/model/graph/matrix.h"

namespace sparse_matmul::internal {

// Checks everything that Matrix and BlockCsr promise.
absl::Status CheckMatrix(const Matrix& matrix);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_MODEL_GRAPH_CHECK_MATRIX_H_
