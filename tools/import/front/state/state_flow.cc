#include "tools/import/front/state/state_flow.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <variant>
#include <vector>

#include "layers/model/graph/graph.h"
#include "layers/model/ops/operations.h"
#include "tools/import/front/context.h"
#include "tools/import/front/passes/passes.h"
#include "tools/import/front/tensor.h"

namespace sparse_matmul::internal::importer {
namespace {

// Elements of a recurrent state, each with what it becomes. Two of a state are
// enough to tell where it lies, and whether it has been transposed.
using Links = std::multimap<Element, Element>;

void Link(const Elements& before, const Elements& after, Links& links) {
  for (size_t i = 0; i < std::min({size_t{2}, before.size(), after.size()});
       ++i) {
    if (!before[i].is_constant()) links.emplace(before[i], after[i]);
  }
}

// Looks up the sources of a graph's values.
class Sources {
 public:
  explicit Sources(const Graph& graph)
      : graph_(graph),
        nodes_(graph.value_sizes.size()),
        inputs_(nodes_.size()),
        mixed_(nodes_.size()) {
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      inputs_[graph.inputs[i].value] = i;
    }
    for (const Node& node : graph.nodes) {
      bool mixed = std::holds_alternative<Linear>(node.operation);
      for (const int input : node.inputs) mixed = mixed || mixed_[input];
      for (const int output : node.outputs) {
        nodes_[output] = &node;
        mixed_[output] = mixed;
      }
    }
  }

  // The node that computes an element, if it is an `Op`.
  template <typename Op>
  const Node* NodeOf(Element element) const {
    const Node* node =
        element.is_constant() ? nullptr : nodes_[element.value()];
    return node != nullptr && std::holds_alternative<Op>(node->operation)
               ? node
               : nullptr;
  }

  std::optional<size_t> InputOf(Element element) const {
    return element.is_constant() ? std::nullopt : inputs_[element.value()];
  }

  // Whether it has come through a matrix.
  bool IsMixed(Element element) const {
    return !element.is_constant() && mixed_[element.value()];
  }

  // The elements of a value, or those that it is a copy of.
  Elements Origins(int value) const {
    Elements origins(graph_.value_sizes[value]);
    const Node* copy = NodeOf<Gather>(Element::At(value, 0));
    const std::vector<int> parts =
        copy != nullptr ? copy->inputs : std::vector{value};
    std::vector<int64_t> starts = {0};
    for (const int part : parts) {
      starts.push_back(starts.back() + graph_.value_sizes[part]);
    }
    for (size_t i = 0; i < origins.size(); ++i) {
      const int64_t index = copy != nullptr
                                ? std::get<Gather>(copy->operation).indices[i]
                                : static_cast<int64_t>(i);
      if (index == Gather::kZero) continue;
      const auto start =
          std::upper_bound(starts.begin(), starts.end(), index) - 1;
      origins[i] = Element::At(parts[start - starts.begin()],
                               static_cast<int>(index - *start));
    }
    return origins;
  }

 private:
  const Graph& graph_;
  std::vector<const Node*> nodes_;
  std::vector<std::optional<size_t>> inputs_;
  std::vector<bool> mixed_;
};

// The vector that a matrix turns into the terms of some gates, if one does.
Elements Multiplied(const Sources& sources, int terms) {
  const Node* node = sources.NodeOf<Linear>(sources.Origins(terms)[0]);
  if (node == nullptr || std::get<Linear>(node->operation).positions != 1) {
    return {};
  }
  return sources.Origins(node->inputs[0]);
}

// An LSTM's gates treat its data and its hidden state alike, so the state is
// known only if the other vector could not be it.
Elements HiddenState(const Sources& sources, const Node& lstm) {
  const Elements cell = sources.Origins(lstm.inputs[2]);
  if (const Node* before = sources.NodeOf<LstmCell>(cell[0])) {
    return sources.Origins(before->outputs[0]);
  }
  const Elements a = Multiplied(sources, lstm.inputs[0]);
  const Elements b = Multiplied(sources, lstm.inputs[1]);
  if (!sources.InputOf(cell[0]) || a.empty() || b.empty()) return {};
  const auto fits = [&](const Elements& vector) {
    return vector.size() == cell.size() && !sources.IsMixed(vector[0]);
  };
  if (fits(a) == fits(b)) return {};
  return fits(a) ? a : b;
}

Links LinksOfCells(const Graph& graph) {
  const Sources sources(graph);
  Links links;
  for (const Node& node : graph.nodes) {
    const bool is_lstm = std::holds_alternative<LstmCell>(node.operation);
    if (is_lstm || std::holds_alternative<GruCell>(node.operation)) {
      Link(sources.Origins(node.inputs[2]),
           sources.Origins(node.outputs.back()), links);
    }
    if (is_lstm) {
      Link(HiddenState(sources, node), sources.Origins(node.outputs[0]), links);
    }
  }
  return links;
}

// All that `start` becomes, through any number of links.
std::set<Element> Successors(const Links& links, Element start) {
  std::set<Element> found;
  for (Elements pending = {start}; !pending.empty();) {
    const auto [first, last] = links.equal_range(pending.back());
    pending.pop_back();
    for (auto link = first; link != last; ++link) {
      if (found.insert(link->second).second) pending.push_back(link->second);
    }
  }
  return found;
}

// Adds the outputs in which the states that an input starts end up where the
// input has them, and nowhere else.
void FindRecurrences(const Graph& graph, const Links& links,
                     std::vector<PortSet>& updates) {
  const Sources sources(graph);
  std::multimap<Element, Element> starts;  // By what each has become.
  for (const auto& [start, unused] : links) {
    if (!sources.InputOf(start)) continue;
    for (const Element end : Successors(links, start))
      starts.emplace(end, start);
  }
  for (size_t o = 0; o < graph.outputs.size() && !starts.empty(); ++o) {
    const Elements origins = sources.Origins(graph.outputs[o].value);
    std::map<size_t, bool> in_place;
    for (size_t at = 0; at < origins.size(); ++at) {
      const auto [first, last] = starts.equal_range(origins[at]);
      for (auto link = first; link != last; ++link) {
        const Element start = link->second;
        bool& all =
            in_place.emplace(*sources.InputOf(start), true).first->second;
        all = all && start.offset() == static_cast<int>(at);
      }
    }
    for (const auto& [input, all] : in_place) {
      if (all) updates[input].set(o);
    }
  }
}

// The inputs of which `origins` has a part, moved one way, beside new values.
PortSet ShiftedInputs(const Sources& sources, const Elements& origins) {
  PortSet earlier;
  PortSet later;
  std::set<int> values;
  for (size_t at = 0; at < origins.size(); ++at) {
    const Element origin = origins[at];
    if (origin.is_constant() || sources.NodeOf<Constant>(origin) != nullptr) {
      continue;
    }
    values.insert(origin.value());
    if (const auto input = sources.InputOf(origin)) {
      if (static_cast<int>(at) <= origin.offset()) earlier.set(*input);
      if (static_cast<int>(at) >= origin.offset()) later.set(*input);
    }
  }
  return values.size() > 1 ? earlier ^ later : PortSet();
}

// The inputs that `result` is a plain cell's activation of.
PortSet InputsOfPlainCell(const Sources& sources, Element result) {
  // The two products and their biases.
  constexpr size_t kMostTerms = 8;
  const Node* activation = sources.NodeOf<Unary>(result);
  if (activation == nullptr) return {};
  const UnaryFunction function =
      std::get<Unary>(activation->operation).function;
  if (function != UnaryFunction::kTanh && function != UnaryFunction::kRelu)
    return {};
  PortSet inputs;
  std::vector<int> terms = activation->inputs;
  for (size_t i = 0; i < std::min(terms.size(), kMostTerms); ++i) {
    const Node* sum = sources.NodeOf<Binary>(sources.Origins(terms[i])[0]);
    if (sum != nullptr &&
        std::get<Binary>(sum->operation).function == BinaryFunction::kAdd) {
      terms.insert(terms.end(), sum->inputs.begin(), sum->inputs.end());
    } else if (const Elements x = Multiplied(sources, terms[i]); !x.empty()) {
      if (const auto input = sources.InputOf(x[0])) inputs.set(*input);
    }
  }
  return inputs;
}

// For each value, the outputs that depend on it, at this step or a later one.
std::vector<PortSet> DependentOutputs(const Graph& graph) {
  std::vector<std::vector<int>> reads(graph.value_sizes.size());
  for (const Node& node : graph.nodes) {
    for (const int output : node.outputs) reads[output] = node.inputs;
  }
  for (const State& state : graph.states) reads[state.previous] = {state.next};
  std::vector<PortSet> dependents(reads.size());
  for (size_t o = 0; o < graph.outputs.size(); ++o) {
    for (std::vector pending = {graph.outputs[o].value}; !pending.empty();) {
      const int value = pending.back();
      pending.pop_back();
      if (dependents[value][o]) continue;
      dependents[value].set(o);
      pending.insert(pending.end(), reads[value].begin(), reads[value].end());
    }
  }
  return dependents;
}

}  // namespace

StateFlow::StateFlow(const Translation& model)
    : updates_(model.graph.inputs.size()),
      siblings_(model.graph.outputs.size()) {
  const Graph& graph = model.graph;
  const std::vector<PortSet> dependents = DependentOutputs(graph);
  for (const Port& input : graph.inputs) {
    reached_.push_back(dependents[input.value]);
  }
  const Sources sources(graph);
  std::map<Elements, size_t> firsts;
  for (size_t o = 0; o < graph.outputs.size(); ++o) {
    Elements origins = sources.Origins(graph.outputs[o].value);
    const PortSet shifted = ShiftedInputs(sources, origins);
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      if (reached_[i][o]) {
        several_[o] = siblings_[o].any();
        siblings_[o] |= reached_[i];
      }
      if (shifted[i]) updates_[i].set(o);
    }
    plain_cells_.push_back(InputsOfPlainCell(sources, origins[0]));
    first_.push_back(firsts.emplace(std::move(origins), o).first->second);
  }

  Links layers;
  for (const Recurrence& recurrence : model.recurrences) {
    Link(recurrence.before, recurrence.after, layers);
  }
  FindRecurrences(graph, layers, updates_);
  // This finds the cells that an exporter has written out as arithmetic.
  Graph fused = graph;
  // A pass that breaks this copy is reported when it runs on the graph itself.
  if (!Simplify(fused).ok()) return;
  FindRecurrences(fused, LinksOfCells(fused), updates_);
}

}  // namespace sparse_matmul::internal::importer
