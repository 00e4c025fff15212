#include "layers/model/make_model.h"

#include <utility>
#include <vector>

#include "layers/model/graph/structure.h"
#include "layers/model/precision/check_types.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

std::vector<TypeChoice> ForEachMatrix(const Graph& graph, ElementType type) {
  std::vector<TypeChoice> choices;
  for (const Node& node : graph.nodes) {
    if (LayerOf(node) != nullptr) choices.push_back({type, ""});
  }
  return choices;
}

// One for each matrix of a float32 graph.
absl::StatusOr<std::vector<TypeChoice>> ChooseTypes(const Graph& graph,
                                                    WeightType type) {
  switch (type) {
    case WeightType::kFloat32:
      return ForEachMatrix(graph, ElementType::kFloat32);
    case WeightType::kBfloat16:
      return ForEachMatrix(graph, ElementType::kBfloat16);
    case WeightType::kFloat16:
      return ForEachMatrix(graph, ElementType::kFloat16);
    case WeightType::kFixed16:
      return ForEachMatrix(graph, ElementType::kFixed16);
    case WeightType::kInt8:
      return ForEachMatrix(graph, ElementType::kInt8);
    case WeightType::kInt8x16:
      return ForEachMatrix(graph, ElementType::kInt8x16);
    case WeightType::kAuto: {
      SM_ASSIGN_OR_RETURN(CheckedTypes checked,
                          CheckTypes(graph, ProposeTypes(graph)));
      return std::move(checked.choices);
    }
  }
  return Invalid("weight type ", static_cast<int>(type), " is unknown");
}

}  // namespace

absl::StatusOr<Graph> Rounded(Graph graph, WeightType type) {
  for (Node& node : graph.nodes) {
    if (Linear* layer = LayerOf(node))
      layer->matrix = FindStructure(layer->matrix.weights);
  }
  SM_ASSIGN_OR_RETURN(const auto choices, ChooseTypes(graph, type));
  SM_ASSIGN_OR_RETURN(graph, WithTypes(std::move(graph), choices));
  SM_RETURN_IF_ERROR(Validate(graph));
  return graph;
}

}  // namespace sparse_matmul::internal
