#include "layers/model/make_model.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "layers/model/graph/encode.h"
#include "layers/model/graph/graph_builder.h"
#include "layers/model/graph/structure.h"
#include "layers/model/precision/check_types.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"

namespace sparse_matmul::internal {
namespace {

// None for kAuto.
absl::StatusOr<std::optional<ElementType>> ElementTypeOf(WeightType type) {
  switch (type) {
    case WeightType::kFloat32:
      return ElementType::kFloat32;
    case WeightType::kBfloat16:
      return ElementType::kBfloat16;
    case WeightType::kFloat16:
      return ElementType::kFloat16;
    case WeightType::kFixed16:
      return ElementType::kFixed16;
    case WeightType::kInt8:
      return ElementType::kInt8;
    case WeightType::kInt8x16:
      return ElementType::kInt8x16;
    case WeightType::kAuto:
      return std::nullopt;
  }
  return Invalid("weight type ", static_cast<int>(type), " is unknown");
}

Linear AsFloat32(const Linear& layer) {
  std::vector<float> weights;
  std::vector<float> bias;
  for (int row = 0; row < layer.matrix.weights.rows; ++row) {
    const std::vector<double> values = DecodeRow(layer.matrix, row);
    weights.insert(weights.end(), values.begin(), values.end());
    bias.push_back(static_cast<float>(DecodeBias(layer, row)));
  }
  return MakeLinear(weights, std::move(bias), layer.positions);
}

// One for each matrix. One that is kept gets float32, which leaves it as it is.
absl::StatusOr<std::vector<TypeChoice>> ChooseTypes(
    const Graph& graph, WeightType type, const std::set<size_t>& kept) {
  SM_ASSIGN_OR_RETURN(const std::optional<ElementType> asked,
                      ElementTypeOf(type));
  std::vector<bool> is_kept;
  std::vector<TypeChoice> choices;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (LayerOf(graph.nodes[i]) == nullptr) continue;
    is_kept.push_back(kept.count(i) != 0);
    choices.push_back(asked.has_value() && !is_kept.back()
                          ? TypeChoice{*asked, ""}
                          : TypeChoice());
  }
  if (asked.has_value() ||
      std::count(is_kept.begin(), is_kept.end(), false) == 0)
    return choices;
  Graph floats = graph;
  for (const size_t i : kept) {
    if (Linear* layer = LayerOf(floats.nodes[i])) *layer = AsFloat32(*layer);
  }
  choices = ProposeTypes(floats);
  for (size_t i = 0; i < choices.size(); ++i) {
    if (is_kept[i]) choices[i] = {};
  }
  SM_ASSIGN_OR_RETURN(CheckedTypes checked, CheckTypes(floats, choices));
  return std::move(checked.choices);
}

}  // namespace

absl::StatusOr<Graph> Rounded(Graph graph, WeightType type,
                              const std::set<size_t>& kept) {
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (Linear* layer = LayerOf(graph.nodes[i]);
        layer != nullptr && kept.count(i) == 0)
      layer->matrix = FindStructure(layer->matrix.weights);
  }
  SM_ASSIGN_OR_RETURN(const auto choices, ChooseTypes(graph, type, kept));
  SM_ASSIGN_OR_RETURN(graph, WithTypes(std::move(graph), choices));
  SM_RETURN_IF_ERROR(Validate(graph));
  return graph;
}

}  // namespace sparse_matmul::internal
