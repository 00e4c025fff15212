#include "tools/import/front/passes/drop_outputs.h"

#include <algorithm>
#include <vector>

#include "absl/algorithm/container.h"
#include "numerics/platform/errors.h"
#include "tools/import/front/passes/drop_unused.h"

namespace sparse_matmul::internal::importer {
namespace {

template <typename Predicate>
void EraseIf(std::vector<Port>& ports, Predicate predicate) {
  ports.erase(std::remove_if(ports.begin(), ports.end(), predicate),
              ports.end());
}

}  // namespace

absl::Status DropOutputs(Translation& model) {
  if (model.kept_outputs.empty()) return absl::OkStatus();
  Graph& graph = model.graph;
  EraseIf(graph.outputs, [&](const Port& port) {
    return !absl::c_linear_search(model.kept_outputs, port.name);
  });
  const std::vector<bool> needed = ValuesThatOutputsNeed(graph);
  // The requirements may read an input that is about to go.
  for (const Port& port : graph.inputs) {
    if (needed[port.value]) continue;
    const Constant zeros{std::vector<float>(graph.value_sizes[port.value])};
    graph.nodes.insert(graph.nodes.begin(),
                       Node{port.name, {}, {port.value}, zeros});
    model.notes.push_back(Describe("input", port.name) +
                          " is left out, since no kept output needs it");
  }
  EraseIf(graph.inputs, [&](const Port& port) { return !needed[port.value]; });
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal::importer
