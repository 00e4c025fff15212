#include "tools/compress/by_magnitude.h"

#include <algorithm>
#include <utility>

#include "tools/compress/prune.h"

namespace sparse_matmul::internal {
namespace {

// The sparsity that leaves as many blocks as lie along the longer side.
double SparsityLimit(const BlockCsr& weights) {
  const int block_cols = DivideRoundingUp(weights.cols, weights.block.width);
  return 1 - 1.0 / std::min(weights.block_rows(), block_cols);
}

}  // namespace

std::vector<Choice> PruneByMagnitude(const Graph& graph,
                                     const CompressOptions& options) {
  std::vector<Choice> choices = Unpruned(graph, options);
  for (Choice& choice : choices) {
    BlockCsr& weights = choice.layer.matrix.weights;
    const double sparsity =
        choices.size() == 1
            ? options.sparsity
            : std::min(options.sparsity, SparsityLimit(weights));
    BlockCsr pruned = Prune(weights, sparsity);
    choice.spared = sparsity < options.sparsity &&
                    pruned.block_cols.size() >
                        Prune(weights, options.sparsity).block_cols.size();
    weights = std::move(pruned);
  }
  return choices;
}

}  // namespace sparse_matmul::internal
