// Reads from a plan which worker takes which rows of each matrix.

#ifndef TOOLS_CLI_HTML_ROW_SPLIT_H_
#define TOOLS_CLI_HTML_ROW_SPLIT_H_

#include <cstdint>
#include <map>
#include <vector>

#include "layers/model/ops/operations.h"
#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

class PackedModel;

struct RowSplit {
  // If not, each worker takes either all the rows or none, and worker 0 all.
  bool shared = false;
  // The rows are split alike in each run of this many: a gate, or all of them.
  int period = 0;
  std::vector<Range> parts;      // By worker: its rows of each run.
  std::vector<int64_t> weights;  // By worker: the stored weights in its rows.

  // The first worker that takes `row`.
  int OwnerOf(int row) const;
};

// One for each matrix of the model's graph.
std::map<const Matrix*, RowSplit> SplitsOf(const PackedModel& model);

// The weights of `row` that stored blocks cover.
int StoredInRow(const BlockCsr& matrix, int row);

}  // namespace sparse_matmul::internal

#endif  // TOOLS_CLI_HTML_ROW_SPLIT_H_
