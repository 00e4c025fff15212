#include "tools/cli/named_values.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>
#include <variant>

#include "absl/strings/ascii.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "numerics/platform/errors.h"
#include "tools/cli/report.h"

namespace sparse_matmul::internal {
namespace {

// Exporters put what tells names apart at their ends.
std::string Tail(absl::string_view name, size_t most) {
  return absl::AsciiStrToLower(
      name.substr(name.size() - std::min(name.size(), most)));
}

// The fewest edits that turn `wanted` into any part of `name`.
size_t EditsToPartOf(const std::string& wanted, const std::string& name) {
  std::vector<size_t> edits(wanted.size() + 1);  // By length of its prefix.
  std::iota(edits.begin(), edits.end(), 0);
  size_t fewest = edits.back();
  for (const char letter : name) {
    size_t diagonal = 0;
    for (size_t i = 1; i < edits.size(); ++i) {
      const size_t replaced = diagonal + (wanted[i - 1] == letter ? 0 : 1);
      diagonal = edits[i];
      edits[i] = std::min({replaced, edits[i] + 1, edits[i - 1] + 1});
    }
    fewest = std::min(fewest, edits.back());
  }
  return fewest;
}

absl::Status NoSuchName(const std::string& name,
                        const std::vector<NamedValue>& all) {
  constexpr int kListed = 5;
  const std::string wanted = Tail(name, 64);
  std::set<std::tuple<size_t, size_t, absl::string_view>> ranked;
  for (const NamedValue& other : all) {
    ranked.emplace(EditsToPartOf(wanted, Tail(other.name, 128)),
                   other.name.size(), other.name);
  }
  std::string message =
      Describe("no layer, input, output or state is called", name);
  int listed = 0;
  for (const auto& [edits, size, other] : ranked) {
    message += Describe(listed == 0 ? "; the nearest are" : ",", other);
    if (++listed == kListed) break;
  }
  return Invalid(message);
}

// As "lstm" is of itself, and "lstm.recurrent" is too.
bool IsPartOf(absl::string_view layer, absl::string_view name) {
  return absl::ConsumePrefix(&name, layer) && (name.empty() || name[0] == '.');
}

// Whether each value is read by its own layer, and by nothing else.
std::vector<bool> FindIntermediates(const Graph& graph) {
  std::vector<const Node*> sources(graph.value_sizes.size());
  std::vector<bool> intermediate(sources.size());
  std::map<absl::string_view, const Node*> last_of_name;
  std::vector<int> results;
  for (const Node& node : graph.nodes) {
    for (const int value : node.inputs) {
      if (sources[value] == nullptr) continue;
      intermediate[value] = true;
      if (!IsPartOf(sources[value]->name, node.name)) results.push_back(value);
    }
    for (const int value : node.outputs) sources[value] = &node;
    last_of_name[node.name] = &node;
  }
  for (const Port& port : graph.outputs) results.push_back(port.value);
  for (const auto& [name, node] : last_of_name)
    results.insert(results.end(), node->outputs.begin(), node->outputs.end());
  for (const int value : results) intermediate[value] = false;
  return intermediate;
}

}  // namespace

std::vector<NamedValue> LayerValues(const Graph& graph) {
  const std::vector<bool> intermediate = FindIntermediates(graph);
  std::vector<NamedValue> values;
  for (const Node& node : graph.nodes) {
    if (intermediate[node.outputs[0]] && LayerOf(node) == nullptr) continue;
    values.push_back({node.name, NameOf(node.operation), node.outputs[0]});
    if (std::holds_alternative<LstmCell>(node.operation))
      values.push_back({node.name, "lstm cell", node.outputs[1]});
  }
  return values;
}

absl::StatusOr<std::vector<NamedValue>> FindValues(
    const Graph& graph, const std::vector<std::string>& names) {
  std::vector<NamedValue> all = LayerValues(graph);
  for (const Port& port : graph.inputs)
    all.push_back({port.name, "input", port.value});
  for (const Port& port : graph.outputs)
    all.push_back({port.name, "output", port.value});
  for (const State& state : graph.states)
    all.push_back({state.name, "state", state.next});

  std::vector<NamedValue> found;
  std::set<std::pair<std::string, int>> seen;
  for (const std::string& name : names) {
    bool known = false;
    for (const NamedValue& candidate : all) {
      if (candidate.name != name) continue;
      known = true;
      if (seen.emplace(name, candidate.value).second)
        found.push_back(candidate);
    }
    if (!known) return NoSuchName(name, all);
  }
  return found;
}

}  // namespace sparse_matmul::internal
