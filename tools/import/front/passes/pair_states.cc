#include "tools/import/front/passes/pair_states.h"

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "layers/model/graph/graph.h"
#include "numerics/platform/errors.h"
#include "numerics/platform/status_macros.h"
#include "tools/import/front/context.h"
#include "tools/import/front/state/state_pairs.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {
namespace {

void Remove(const std::set<size_t>& places, std::vector<Port>& ports) {
  for (auto place = places.rbegin(); place != places.rend(); ++place) {
    ports.erase(ports.begin() + static_cast<std::ptrdiff_t>(*place));
  }
}

void MakeStates(const std::vector<StatePair>& pairs, Translation& model) {
  Graph& graph = model.graph;
  std::vector<State> states;
  std::set<size_t> inputs;
  std::set<size_t> outputs;
  for (const StatePair& pair : pairs) {
    const Port& input = graph.inputs[pair.input];
    states.push_back({input.name, input.value, graph.outputs[pair.output].value,
                      model.inputs[pair.input].initial});
    states.back().initial.resize(graph.value_sizes[input.value]);
    inputs.insert(pair.input);
    if (!pair.is_result) outputs.insert(pair.output);
  }
  graph.states.insert(graph.states.begin(), states.begin(), states.end());
  Remove(inputs, graph.inputs);
  Remove(outputs, graph.outputs);
}

absl::Status CheckCarried(const Translation& model) {
  std::map<int, std::string> missing = model.carried;
  for (const State& state : model.graph.states) missing.erase(state.previous);
  std::set<std::string> lines;
  for (const auto& [value, node] : missing) {
    lines.insert(node +
                 ": along the time axis, its initial state must be a constant, "
                 "or an input that an output feeds");
  }
  for (const State& state : model.graph.states) {
    if (const auto held = model.held.find(state.previous);
        held != model.held.end()) {
      lines.insert(absl::StrCat(
          held->second, ": it keeps its own past along the time axis, which ",
          "would not agree with feeding back ", Describe("input", state.name)));
    }
  }
  if (lines.empty()) return absl::OkStatus();
  return CannotConvert({lines.begin(), lines.end()});
}

}  // namespace

absl::Status PairStates(Translation& model) {
  SM_ASSIGN_OR_RETURN(auto pairs, FindStatePairs(model));
  for (StatePair& pair : pairs) {
    if (!model.kept_outputs.empty()) {
      pair.is_result = absl::c_linear_search(
          model.kept_outputs, model.graph.outputs[pair.output].name);
    }
    model.notes.push_back(absl::StrCat(
        "state: ", Describe("input", model.graph.inputs[pair.input].name),
        " is fed by ",
        Describe("output", model.graph.outputs[pair.output].name), " (",
        ShapeName(model.inputs[pair.input].shape), ")",
        pair.is_result ? ", which is also a result" : ""));
  }
  MakeStates(pairs, model);
  SM_RETURN_IF_ERROR(CheckCarried(model));
  for (const Port& input : model.graph.inputs) {
    if (model.graph.inputs.size() == 1) break;
    model.notes.push_back(Describe("input", input.name) +
                          " is data, since no output feeds it");
  }
  return absl::OkStatus();
}

}  // namespace sparse_matmul::internal::importer
