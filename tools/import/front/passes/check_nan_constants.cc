#include "tools/import/front/passes/check_nan_constants.h"

#include <algorithm>
#include <cmath>
#include <variant>
#include <vector>

#include "layers/model/ops/operations.h"
#include "numerics/platform/errors.h"
#include "tools/import/front/passes/graph_edits.h"

namespace sparse_matmul::internal::importer {

absl::Status CheckNanConstants(const Graph& graph) {
  std::vector<bool> has_nan(graph.value_sizes.size());
  for (const Node& node : graph.nodes) {
    if (const auto* constant = std::get_if<Constant>(&node.operation)) {
      has_nan[node.outputs[0]] =
          std::any_of(constant->values.begin(), constant->values.end(),
                      [](float x) { return std::isnan(x); });
    }
    const auto* binary = std::get_if<Binary>(&node.operation);
    if (binary != nullptr && !IsComparison(binary->function) &&
        (has_nan[node.inputs[0]] || has_nan[node.inputs[1]])) {
      return Invalid(Describe("layer", node.name), ": a constant is NaN");
    }
  }
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal::importer
