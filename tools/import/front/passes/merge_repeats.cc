#include "tools/import/front/passes/merge_repeats.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "absl/base/casts.h"
#include "layers/model/ops/operations.h"
#include "tools/import/front/passes/graph_edits.h"

namespace sparse_matmul::internal::importer {
namespace {

// Numbers that tell two operations of one type apart. Weights are not
// compared, so one that has any has none.
std::optional<std::vector<int32_t>> Parameters(const Operation& operation) {
  const auto bits = [](float x) { return absl::bit_cast<int32_t>(x); };
  std::vector<int32_t> numbers;
  if (std::holds_alternative<Linear>(operation) ||
      std::holds_alternative<Scan>(operation) ||
      std::holds_alternative<Depthwise>(operation))
    return std::nullopt;
  if (const auto* gather = std::get_if<Gather>(&operation)) {
    numbers = gather->indices;
  } else if (const auto* constant = std::get_if<Constant>(&operation)) {
    for (const float value : constant->values) numbers.push_back(bits(value));
  } else if (const auto* unary = std::get_if<Unary>(&operation)) {
    numbers = {static_cast<int32_t>(unary->function), bits(unary->alpha),
               bits(unary->beta)};
  } else if (const auto* binary = std::get_if<Binary>(&operation)) {
    numbers = {static_cast<int32_t>(binary->function)};
  } else if (const auto* reduce = std::get_if<Reduce>(&operation)) {
    numbers = {static_cast<int32_t>(reduce->function)};
  } else if (const auto* contract = std::get_if<Contract>(&operation)) {
    numbers = {contract->rows, contract->depth, contract->cols};
  } else if (const auto* dft = std::get_if<Dft>(&operation)) {
    numbers = {dft->size, dft->inverse ? 1 : 0};
  }
  return numbers;
}

}  // namespace

void MergeRepeats(Graph& graph) {
  using Key = std::tuple<size_t, int, std::vector<int>, std::vector<int32_t>>;
  std::map<Key, const Node*> seen;
  std::vector<int> same_as(graph.value_sizes.size());
  std::iota(same_as.begin(), same_as.end(), 0);
  for (Node& node : graph.nodes) {
    for (int& input : node.inputs) input = same_as[input];
    auto parameters = Parameters(node.operation);
    if (!parameters) continue;
    Key key(node.operation.index(), graph.value_sizes[node.outputs[0]],
            node.inputs, *std::move(parameters));
    const Node* first = seen.emplace(std::move(key), &node).first->second;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      same_as[node.outputs[i]] = first->outputs[i];
    }
  }
  ForEachFinalRead(graph, [&](int& value) { value = same_as[value]; });
}

}  // namespace sparse_matmul::internal::importer
