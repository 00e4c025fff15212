// Shares the rows of a matrix among workers.

#ifndef LAYERS_PARTITION_H_
#define LAYERS_PARTITION_H_

#include <vector>

#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// `workers + 1` boundaries in block rows, which never fall, from zero to
// `matrix.block_rows()`. The ranges between them take about equal time, and
// some may be empty.
std::vector<int> SplitBlockRows(const BlockCsr& matrix, int workers);

// The rows between boundaries `worker` and `worker + 1`.
Range RowsOfWorker(const std::vector<int>& split_points, int worker,
                   int block_height, int rows);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_PARTITION_H_
