#include "tools/cli/html/row_split.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <vector>

#include "layers/model/plan/packed_model.h"
#include "layers/model/plan/stages.h"

namespace sparse_matmul::internal {
namespace {

RowSplit SplitOf(const PackedModel& model, int stage, const BlockCsr& matrix) {
  const Sharing& sharing = model.sharings.stages[stage];
  RowSplit split;
  // The workers of a Scan split its sequences, and each takes all the rows.
  split.shared = sharing.shared() && !model.staged.stages[stage].Is<Scan>();
  split.period = split.shared ? sharing.points.back() : matrix.rows;

  std::vector<int64_t> before(split.period + 1);
  for (int row = 0; row < matrix.rows; ++row)
    before[row % split.period + 1] += StoredInRow(matrix, row);
  std::partial_sum(before.begin(), before.end(), before.begin());
  for (int worker = 0; worker < model.workers; ++worker) {
    Range part = sharing.PartOf(worker, matrix.rows);
    if (!split.shared) part = {0, part.size() > 0 ? matrix.rows : 0};
    split.parts.push_back(part);
    split.weights.push_back(before[part.end] - before[part.begin]);
  }
  return split;
}

}  // namespace

int RowSplit::OwnerOf(int row) const {
  const auto owner = std::find_if(parts.begin(), parts.end(), [&](Range part) {
    return row % period < part.end;
  });
  return static_cast<int>(owner - parts.begin());
}

std::map<const Matrix*, RowSplit> SplitsOf(const PackedModel& model) {
  std::map<const Matrix*, RowSplit> splits;
  for (const Node& node : model.staged.graph.nodes) {
    const Linear* layer = LayerOf(node);
    if (layer != nullptr && model.stack.has_value())
      splits[&layer->matrix] = SplitOf(model, 0, layer->matrix.weights);
  }
  for (int s = 0; s < model.staged.count(); ++s) {
    const Stage& stage = model.staged.stages[s];
    for (const Linear* linear : {stage.linear, stage.thin}) {
      if (linear != nullptr)
        splits[&linear->matrix] = SplitOf(model, s, linear->matrix.weights);
    }
  }
  return splits;
}

int StoredInRow(const BlockCsr& matrix, int row) {
  const int begin = matrix.row_starts[row / matrix.block.height];
  const int end = matrix.row_starts[row / matrix.block.height + 1];
  if (begin == end) return 0;
  // Only the last block can reach past the edge.
  const int width = matrix.block.width;
  const int last_col = matrix.block_cols[end - 1] * width;
  const int kept = matrix.block.two_four ? 2 : width;
  return (end - begin - 1) * kept + std::min(kept, matrix.cols - last_col);
}

}  // namespace sparse_matmul::internal
