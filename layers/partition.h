// Shares the rows of a matrix among workers.

#ifndef LAYERS_PARTITION_H_
#define LAYERS_PARTITION_H_

#include <vector>

#include "absl/types/span.h"
#include "layers/tiling.h"
#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

// `workers + 1` boundaries in block rows, which never fall, from zero to
// `matrix.block_rows()`. The ranges between them take about equal time, and
// some may be empty.
std::vector<int> SplitBlockRows(const BlockCsr& matrix, int workers);

struct Partition {
  std::vector<int> split_points;
  std::vector<std::vector<Lane>> lanes;  // By worker.
};

// The same, with the rows tiled. The tiles do not depend on the number of
// workers, and so neither does the order in which a row's floats are summed.
Partition TileAndSplit(const BlockCsr& matrix, int workers, TilingHints hints);

// Boundaries in units, for matrices whose rows are one or more gates of `units`
// each. A worker takes its units' rows of every gate.
std::vector<int> SplitUnits(absl::Span<const BlockCsr* const> matrices,
                            int units, int workers);

// The rows between boundaries `worker` and `worker + 1`.
Range RowsOfWorker(const std::vector<int>& split_points, int worker,
                   int block_height, int rows);

}  // namespace sparse_matmul::internal

#endif  // LAYERS_PARTITION_H_
