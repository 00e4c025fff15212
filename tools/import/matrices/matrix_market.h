// Matrix Market files of real numbers, in coordinates or as an array.

#ifndef TOOLS_IMPORT_MATRICES_MATRIX_MARKET_H_
#define TOOLS_IMPORT_MATRICES_MATRIX_MARKET_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

bool LooksLikeMatrixMarket(absl::string_view text);

// `text` may hold anything. An error gives its line.
absl::StatusOr<BlockCsr> ParseMatrixMarket(absl::string_view text);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_MATRICES_MATRIX_MARKET_H_
