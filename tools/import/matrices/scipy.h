// The archives that scipy.sparse.save_npz writes: CSR, CSC, BSR, COO and DIA.

#ifndef TOOLS_IMPORT_MATRICES_SCIPY_H_
#define TOOLS_IMPORT_MATRICES_SCIPY_H_

#include "absl/status/statusor.h"
#include "sparse_matmul/internal/block_csr.h"
#include "tools/import/arrays/stored_array.h"

namespace sparse_matmul::internal {

bool IsScipyMatrix(const NamedArrays& arrays);

// For such arrays, which may hold anything.
absl::StatusOr<BlockCsr> ReadScipyMatrix(const NamedArrays& arrays);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_MATRICES_SCIPY_H_
