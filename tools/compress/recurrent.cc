#include "tools/compress/recurrent.h"

#include <algorithm>
#include <variant>

namespace sparse_matmul::internal {
namespace {

template <typename Kind>
bool Is(const Node& node) {
  return std::holds_alternative<Kind>(node.operation);
}

bool IsMultiply(const Node& node) {
  const auto* binary = std::get_if<Binary>(&node.operation);
  return binary != nullptr && binary->function == BinaryFunction::kMultiply;
}

}  // namespace

std::vector<bool> FindRecurrentMatrices(const Graph& graph) {
  std::vector<bool> holds_state(graph.value_sizes.size());
  std::vector<bool> is_h(graph.value_sizes.size());
  for (const State& state : graph.states) holds_state[state.previous] = true;
  const auto is_state = [&](int value) -> bool { return holds_state[value]; };
  for (const Node& node : graph.nodes) {
    const std::vector<int>& in = node.inputs;
    if (Is<GruCell>(node) || Is<LstmCell>(node)) is_h[in[1]] = true;
    // A convolution's window also gathers from states, but not from them alone.
    holds_state[node.outputs[0]] =
        (Is<Gather>(node) && std::all_of(in.begin(), in.end(), is_state)) ||
        (IsMultiply(node) && std::any_of(in.begin(), in.end(), is_state));
  }

  std::vector<bool> recurrent;
  recurrent.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    recurrent.push_back(Is<Scan>(node) ||
                        (Is<Linear>(node) &&
                         (is_h[node.outputs[0]] || is_state(node.inputs[0]))));
  }
  return recurrent;
}

}  // namespace sparse_matmul::internal
