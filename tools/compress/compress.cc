#include "tools/compress/compress.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "layers/errors.h"
#include "layers/model/encode.h"
#include "layers/model/structure.h"
#include "layers/status_macros.h"
#include "tools/compress/prune.h"
#include "tools/compress/recurrent.h"
#include "tools/compress/snr.h"

namespace sparse_matmul::internal {
namespace {

// The same weights, in the blocks that pruning chooses among.
Matrix ToBlocks(const BlockCsr& weights, const CompressOptions& options,
                bool may_be_recurrent) {
  Matrix matrix =
      options.keep_diagonal && may_be_recurrent && HasDiagonal(weights)
          ? SplitDiagonal(weights, options.block)
          : FindStructure(weights, options.block);
  if (options.sparsity > 0 && !options.block.has_value() &&
      matrix.weights.block.area() == 1) {
    matrix.weights =
        Submatrix(matrix.weights, {0, weights.rows}, {0, weights.cols}, {4, 4});
  }
  return matrix;
}

// The sparsity that leaves as many blocks as lie along the longer side.
double SparsityLimit(const BlockCsr& weights) {
  const int block_cols = DivideRoundingUp(weights.cols, weights.block.width);
  return 1 - 1.0 / std::min(weights.block_rows(), block_cols);
}

absl::StatusOr<Distortion> CompressMatrix(const CompressOptions& options,
                                          bool is_whole_model,
                                          bool is_recurrent, Matrix& matrix) {
  const Matrix original = std::exchange(matrix, {});
  Matrix pruned =
      ToBlocks(original.weights, options, is_whole_model || is_recurrent);
  const BlockCsr blocks = std::move(pruned.weights);
  const double sparsity =
      is_whole_model ? options.sparsity
                     : std::min(options.sparsity, SparsityLimit(blocks));
  pruned.weights = Prune(blocks, sparsity);
  const bool spared = sparsity < options.sparsity &&
                      pruned.weights.block_cols.size() >
                          Prune(blocks, options.sparsity).block_cols.size();
  SM_ASSIGN_OR_RETURN(matrix, Encode(pruned.weights, options.type));
  matrix.diagonal = pruned.diagonal;
  return Distortion{SnrDb(original, pruned), SnrDb(pruned, matrix),
                    SnrDb(original, matrix), spared};
}

}  // namespace

absl::StatusOr<CompressedModel> Compress(Graph graph,
                                         const CompressOptions& options) {
  CompressedModel model{std::move(graph), {}};
  std::vector<Node>& nodes = model.graph.nodes;
  const auto matrices =
      std::count_if(nodes.begin(), nodes.end(), [](const Node& node) {
        return std::holds_alternative<Linear>(node.operation);
      });
  const std::vector<bool> recurrent = FindRecurrentMatrices(model.graph);
  for (size_t i = 0; i < nodes.size(); ++i) {
    Node& node = nodes[i];
    if (auto* linear = std::get_if<Linear>(&node.operation)) {
      SM_ASSIGN_OR_RETURN(
          model.distortions.emplace_back(),
          InContext(Describe("layer", node.name),
                    CompressMatrix(options, matrices == 1, recurrent[i],
                                   linear->matrix)));
    }
  }
  return model;
}

}  // namespace sparse_matmul::internal
