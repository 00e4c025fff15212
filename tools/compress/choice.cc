#include "tools/compress/choice.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "layers/model/graph/encode.h"
#include "layers/model/graph/structure.h"
#include "numerics/platform/status_macros.h"
#include "tools/compress/recurrent.h"

namespace sparse_matmul::internal {
namespace {

bool HasMatrix(const Node& node) { return LayerOf(node) != nullptr; }

Matrix ToBlocks(const BlockCsr& weights, const CompressOptions& options,
                bool may_be_recurrent) {
  Matrix matrix =
      options.keep_diagonal && may_be_recurrent && HasDiagonal(weights)
          ? SplitDiagonal(weights, options.block)
          : FindStructure(weights, options.block);
  const BlockShape found = matrix.weights.block;
  if (options.sparsity > 0 && !options.block.has_value() &&
      (found.area() == 1 || found.two_four)) {
    matrix.weights =
        Submatrix(matrix.weights, {0, weights.rows}, {0, weights.cols}, {4, 4});
  }
  return matrix;
}

}  // namespace

std::vector<Choice> Unpruned(const Graph& graph,
                             const CompressOptions& options) {
  const std::vector<Node>& nodes = graph.nodes;
  const bool lone = std::count_if(nodes.begin(), nodes.end(), HasMatrix) == 1;
  const std::vector<bool> recurrent = FindRecurrentMatrices(graph);
  std::vector<Choice> choices;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (const auto* linear = LayerOf(nodes[i])) {
      choices.push_back(
          {{ToBlocks(linear->matrix.weights, options, lone || recurrent[i]),
            linear->bias, linear->positions},
           options.TypeOf(nodes[i].name)});
    }
  }
  return choices;
}

absl::StatusOr<Graph> Apply(const Graph& graph,
                            const std::vector<Choice>& choices) {
  Graph result{graph.value_sizes, graph.inputs, graph.outputs,
               graph.states,      {},           graph.description};
  auto choice = choices.begin();
  for (const Node& node : graph.nodes) {
    result.nodes.push_back(node);
    if (!HasMatrix(node)) continue;
    SM_ASSIGN_OR_RETURN(Linear layer,
                        Round(node.name, choice->layer,
                              choice->type.value_or(ElementType::kFloat32)));
    *LayerOf(result.nodes.back()) = std::move(layer);
    ++choice;
  }
  return result;
}

}  // namespace sparse_matmul::internal
