#include "tools/compress/compress.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "layers/errors.h"
#include "layers/files/little_endian.h"
#include "layers/model/encode.h"
#include "layers/status_macros.h"
#include "tools/compress/prune.h"
#include "tools/compress/snr.h"

namespace sparse_matmul::internal {
namespace {

BlockShape ChooseBlockShape(const BlockCsr& weights,
                            const CompressOptions& options) {
  if (options.block.has_value()) return *options.block;
  const size_t cols = weights.cols;
  std::vector<uint8_t> mask(weights.rows * cols);
  for (int row = 0; row < weights.rows; ++row) {
    ForEachInRow(weights, row, [&](int col, const uint8_t* element) {
      mask[row * cols + col] = LoadLittleEndian<float>(element) != 0 ? 1 : 0;
    });
  }
  const BlockShape detected =
      DetectBlockShape(weights.rows, weights.cols, mask);
  return options.sparsity > 0 && detected.area() == 1 ? BlockShape{4, 4}
                                                      : detected;
}

// The sparsity that leaves as many blocks as lie along the longer side.
double SparsityLimit(const BlockCsr& weights) {
  const int block_cols = DivideRoundingUp(weights.cols, weights.block.width);
  return 1 - 1.0 / std::min(weights.block_rows(), block_cols);
}

absl::StatusOr<Distortion> CompressMatrix(const CompressOptions& options,
                                          bool is_whole_model, Matrix& matrix) {
  const Matrix original = std::exchange(matrix, {});
  const BlockCsr& weights = original.weights;
  const BlockCsr blocks =
      Submatrix(weights, {0, weights.rows}, {0, weights.cols},
                ChooseBlockShape(weights, options));
  const double sparsity =
      is_whole_model ? options.sparsity
                     : std::min(options.sparsity, SparsityLimit(blocks));
  Matrix pruned;
  pruned.weights = Prune(blocks, sparsity);
  const bool spared = sparsity < options.sparsity &&
                      pruned.weights.block_cols.size() >
                          Prune(blocks, options.sparsity).block_cols.size();
  SM_ASSIGN_OR_RETURN(matrix, Encode(pruned.weights, options.type));
  return Distortion{SnrDb(original, pruned), SnrDb(pruned, matrix),
                    SnrDb(original, matrix), spared};
}

}  // namespace

absl::StatusOr<CompressedModel> Compress(Graph graph,
                                         const CompressOptions& options) {
  CompressedModel model{std::move(graph), {}};
  const std::vector<Node>& nodes = model.graph.nodes;
  const auto matrices =
      std::count_if(nodes.begin(), nodes.end(), [](const Node& node) {
        return std::holds_alternative<Linear>(node.operation);
      });
  for (Node& node : model.graph.nodes) {
    if (auto* linear = std::get_if<Linear>(&node.operation)) {
      SM_ASSIGN_OR_RETURN(
          model.distortions.emplace_back(),
          InContext(Describe("layer", node.name),
                    CompressMatrix(options, matrices == 1, linear->matrix)));
    }
  }
  return model;
}

}  // namespace sparse_matmul::internal
