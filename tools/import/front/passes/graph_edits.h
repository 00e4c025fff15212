// What several passes ask of a graph, or do to it.

#ifndef TOOLS_IMPORT_FRONT_PASSES_GRAPH_EDITS_H_
#define TOOLS_IMPORT_FRONT_PASSES_GRAPH_EDITS_H_

#include <vector>

#include "layers/model/graph/graph.h"
#include "layers/model/ops/operations.h"

namespace sparse_matmul::internal::importer {

// Calls `visit(value)` for each place outside the nodes that reads a value.
template <typename Visitor>
void ForEachFinalRead(Graph& graph, Visitor visit) {
  for (Port& port : graph.outputs) visit(port.value);
  for (State& state : graph.states) visit(state.next);
}

// The node that writes each value, or null.
inline std::vector<Node*> NodesByOutput(Graph& graph) {
  std::vector<Node*> sources(graph.value_sizes.size());
  for (Node& node : graph.nodes) {
    for (const int output : node.outputs) sources[output] = &node;
  }
  return sources;
}

// By value: how many nodes, outputs and states read it.
inline std::vector<int> CountReads(Graph& graph) {
  std::vector<int> reads(graph.value_sizes.size());
  for (const Node& node : graph.nodes) {
    for (const int input : node.inputs) ++reads[input];
  }
  ForEachFinalRead(graph, [&](int value) { ++reads[value]; });
  return reads;
}

inline bool IsComparison(BinaryFunction function) {
  return function == BinaryFunction::kLess ||
         function == BinaryFunction::kLessOrEqual ||
         function == BinaryFunction::kEqual;
}

// Returns the number of a new value, which has no source yet.
inline int AddValue(int size, Graph& graph) {
  graph.value_sizes.push_back(size);
  return static_cast<int>(graph.value_sizes.size()) - 1;
}

}  // namespace sparse_matmul::internal::importer

#endif  // TOOLS_IMPORT_FRONT_PASSES_GRAPH_EDITS_H_
