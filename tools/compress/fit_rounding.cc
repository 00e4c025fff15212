#include "tools/compress/fit_rounding.h"

#include <cstddef>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <variant>

#include "layers/model/graph/encode.h"
#include "layers/model/graph/grid.h"
#include "numerics/dense/parallel.h"
#include "numerics/platform/status_macros.h"
#include "tools/compress/column_scaling.h"
#include "tools/compress/error_feedback.h"

namespace sparse_matmul::internal {

bool CanFit(const Linear& layer, AskedType type) {
  if (!type.has_value() || !IsByte(*type) ||
      layer.matrix.weights.cols <= kThinCols)
    return false;
  const std::optional<Grid> grid = FindGrid(layer.matrix.weights);
  return !grid.has_value() || !grid->FitsIn(*type);
}

absl::Status FitRounding(const std::vector<Choice>& choices,
                         const Calibration& calibration, Graph& graph) {
  const auto key_of = [&](size_t i) {
    const Node& node = graph.nodes[calibration.layers()[i].node];
    return std::tuple(VectorsOf(node), node.operation.index(),
                      choices[i].layer.matrix.weights.cols, choices[i].type);
  };
  std::map<decltype(key_of(0)), std::vector<const BlockCsr*>> readers;
  for (size_t i = 0; i < choices.size(); ++i)
    readers[key_of(i)].push_back(&choices[i].layer.matrix.weights);
  SM_RETURN_IF_ERROR(ParallelFor(choices.size(), [&](int i) {
    const auto& [layer, type, spared] = choices[i];
    if (!type.has_value() || !CanFit(layer, type)) return absl::OkStatus();
    const Calibration::Layer& inputs = calibration.layers()[i];
    std::optional<Linear> fitted = RoundWithFeedback(
        layer, *type,
        ChooseColumnScaling(readers.at(key_of(i)), *type, inputs.fit), inputs);
    if (fitted.has_value())
      *LayerOf(graph.nodes[inputs.node]) = *std::move(fitted);
    return absl::OkStatus();
  }));
  ShareInputLimits(graph);
  return absl::OkStatus();
}

absl::StatusOr<Graph> ApplyFitted(const Graph& graph,
                                  const std::vector<Choice>& choices,
                                  const Calibration& calibration) {
  SM_ASSIGN_OR_RETURN(Graph rounded, Apply(graph, choices));
  SM_RETURN_IF_ERROR(FitRounding(choices, calibration, rounded));
  return rounded;
}

absl::StatusOr<Linear> RoundFitted(const std::string& name, const Linear& layer,
                                   ElementType type,
                                   const Calibration::Layer& inputs) {
  if (CanFit(layer, type)) {
    const ColumnScaling scaling =
        ChooseColumnScaling({&layer.matrix.weights}, type, inputs.fit);
    if (auto fitted = RoundWithFeedback(layer, type, scaling, inputs))
      return *std::move(fitted);
  }
  return Round(name, layer, type);
}

}  // namespace sparse_matmul::internal
