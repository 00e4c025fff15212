#include "tools/import/front/passes/report_failures.h"

#include <limits>

#include "tools/import/front/passes/graph_edits.h"

namespace sparse_matmul::internal::importer {

absl::Status ReportFailures(Translation& model) {
  Graph& graph = model.graph;
  if (!model.requirements_hold || graph.outputs.empty())
    return absl::OkStatus();
  Port& output = graph.outputs.front();
  const int nan = AddValue(1, graph);
  const int checked = AddValue(graph.value_sizes[output.value], graph);
  graph.nodes.push_back({output.name,
                         {},
                         {nan},
                         Constant{{std::numeric_limits<float>::quiet_NaN()}}});
  graph.nodes.push_back({output.name,
                         {*model.requirements_hold, output.value, nan},
                         {checked},
                         Where{}});
  output.value = checked;
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal::importer
