#include "tools/import/front/passes/fuse_cells.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <utility>
#include <variant>
#include <vector>

#include "layers/model/ops/operations.h"
#include "tools/import/front/passes/graph_edits.h"

namespace sparse_matmul::internal::importer {
namespace {

// The elements of a value from `begin` on, as many as the cell has units.
struct Part {
  int value = 0;
  int begin = 0;
};

// The two products that a gate adds up.
struct Terms {
  Part x;
  Part h;
};

struct Match {
  Operation cell;
  std::vector<Terms> gates;  // In the cell's order.
  int state = 0;
  std::vector<int> outputs;  // The last is the first that the graph writes.
};

class Matcher {
 public:
  explicit Matcher(const Graph& graph)
      : graph_(graph), places_(graph.value_sizes.size(), -1) {
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      for (const int output : graph.nodes[i].outputs) {
        places_[output] = static_cast<int>(i);
      }
    }
  }

  // That of the node that writes `value`, or -1.
  int place(int value) const { return places_[value]; }

  // A cell that gives `value`, and whose operands are ready in time.
  std::optional<Match> Find(int value) const {
    std::optional<Match> match = FindLstm(value);
    if (!match) match = FindGru(value);
    if (!match) return std::nullopt;
    for (const Terms& gate : match->gates) {
      if (std::max(place(gate.x.value), place(gate.h.value)) >=
          place(match->outputs.back())) {
        return std::nullopt;
      }
    }
    return match;
  }

 private:
  using Pairs = std::vector<std::pair<int, int>>;

  int size(int value) const { return graph_.value_sizes[value]; }
  const std::vector<int>& inputs(int value) const {
    return graph_.nodes[place(value)].inputs;
  }

  template <typename Op>
  const Op* Source(int value) const {
    if (place(value) < 0) return nullptr;
    return std::get_if<Op>(&graph_.nodes[place(value)].operation);
  }

  bool Is(int value, UnaryFunction function) const {
    const auto* unary = Source<Unary>(value);
    return unary != nullptr && unary->function == function;
  }

  bool Is(int value, BinaryFunction function) const {
    const auto* binary = Source<Binary>(value);
    return binary != nullptr && binary->function == function;
  }

  // If `value` is a sum or product of two vectors, those in both orders.
  Pairs Operands(int value, BinaryFunction function) const {
    if (!Is(value, function)) return {};
    const int a = inputs(value)[0];
    const int b = inputs(value)[1];
    return size(a) == size(b) ? Pairs{{a, b}, {b, a}} : Pairs{};
  }
  Pairs Addends(int value) const {
    return Operands(value, BinaryFunction::kAdd);
  }
  Pairs Factors(int value) const {
    return Operands(value, BinaryFunction::kMultiply);
  }

  // Looks through a slice. `offset` is where to start in `value`.
  Part Origin(int value, int offset = 0) const {
    const auto* gather = Source<Gather>(value);
    if (gather == nullptr || inputs(value).size() != 1) return {value, offset};
    const std::vector<int32_t>& indices = gather->indices;
    const auto is_gap = [](int32_t a, int32_t b) { return b != a + 1; };
    const bool is_slice = indices[0] != Gather::kZero &&
                          std::adjacent_find(indices.begin(), indices.end(),
                                             is_gap) == indices.end();
    return is_slice ? Part{inputs(value)[0], indices[0] + offset}
                    : Part{value, offset};
  }

  // Matches function(x + h), whether the sum or its terms were sliced.
  std::optional<Terms> Gate(int value, UnaryFunction function) const {
    if (!Is(value, function)) return std::nullopt;
    const Part sum = Origin(inputs(value)[0]);
    const Pairs addends = Addends(sum.value);
    if (addends.empty()) return std::nullopt;
    const Part a = Origin(addends[0].first, sum.begin);
    const Part b = Origin(addends[0].second, sum.begin);
    return a.value < b.value ? Terms{a, b} : Terms{b, a};
  }

  // Matches forget * cell + input * candidate, and gives all but the last gate.
  std::optional<Match> FindLstmUpdate(int value) const {
    for (const auto& [kept, added] : Addends(value)) {
      for (const auto& [forget, cell] : Factors(kept)) {
        for (const auto& [input, candidate] : Factors(added)) {
          const auto i = Gate(input, UnaryFunction::kSigmoid);
          const auto f = Gate(forget, UnaryFunction::kSigmoid);
          const auto g = Gate(candidate, UnaryFunction::kTanh);
          if (i && f && g)
            return Match{LstmCell{}, {*i, *f, *g}, cell, {value}};
        }
      }
    }
    return std::nullopt;
  }

  std::optional<Match> FindLstm(int value) const {
    for (const auto& [output, squashed] : Factors(value)) {
      const auto o = Gate(output, UnaryFunction::kSigmoid);
      if (!o || !Is(squashed, UnaryFunction::kTanh)) continue;
      if (std::optional<Match> match = FindLstmUpdate(inputs(squashed)[0])) {
        match->gates.push_back(*o);
        match->outputs.insert(match->outputs.begin(), value);
        return match;
      }
    }
    return std::nullopt;
  }

  // Matches a blend of `state` and a `candidate` of tanh(x + reset * h).
  std::optional<Match> FindGruGates(int value, int update, int state,
                                    int candidate) const {
    const auto z = Gate(update, UnaryFunction::kSigmoid);
    if (!z || !Is(candidate, UnaryFunction::kTanh) ||
        size(state) != size(value)) {
      return std::nullopt;
    }
    for (const auto& [x, gated] : Addends(inputs(candidate)[0])) {
      for (const auto& [reset, h] : Factors(gated)) {
        const auto r = Gate(reset, UnaryFunction::kSigmoid);
        if (!r || size(candidate) != size(value)) continue;
        const Terms n{Origin(x), Origin(h)};
        const auto aligned = [&](Terms terms) {
          return terms.x.value == n.x.value ? terms : Terms{terms.h, terms.x};
        };
        return Match{GruCell{}, {aligned(*r), aligned(*z), n}, state, {value}};
      }
    }
    return std::nullopt;
  }

  bool IsOneMinus(int value, int subtracted) const {
    if (!Is(value, BinaryFunction::kSubtract)) return false;
    const auto* one = Source<Constant>(inputs(value)[0]);
    return one != nullptr && one->values == std::vector{1.0F} &&
           inputs(value)[1] == subtracted;
  }

  // PyTorch writes n + z * (state - n), and Keras z * state + (1 - z) * n.
  std::optional<Match> FindGru(int value) const {
    for (const auto& [rest, kept] : Addends(value)) {
      for (const auto& [update, other] : Factors(kept)) {
        if (Is(other, BinaryFunction::kSubtract) && inputs(other)[1] == rest) {
          return FindGruGates(value, update, inputs(other)[0], rest);
        }
        for (const auto& [share, candidate] : Factors(rest)) {
          if (IsOneMinus(share, update)) {
            return FindGruGates(value, update, other, candidate);
          }
        }
      }
    }
    return std::nullopt;
  }

  const Graph& graph_;
  std::vector<int> places_;
};

// A value that holds one side's terms of every gate, end to end. If there is
// none yet, a node that makes it is added to `nodes`.
int Join(const Match& match, Part Terms::*side, const Node& named, Graph& graph,
         std::vector<Node>& nodes) {
  const int units = graph.value_sizes[match.state];
  const int size = units * static_cast<int>(match.gates.size());
  std::vector<int> inputs;
  std::vector<int32_t> indices;
  int end = 0;
  for (const Terms& gate : match.gates) {
    const Part part = gate.*side;
    if (inputs.empty() || inputs.back() != part.value) {
      inputs.push_back(part.value);
      end += graph.value_sizes[part.value];
    }
    const int begin = end - graph.value_sizes[part.value] + part.begin;
    for (int i = 0; i < units; ++i) indices.push_back(begin + i);
  }
  std::vector<int32_t> in_order(end);
  std::iota(in_order.begin(), in_order.end(), 0);
  if (inputs.size() == 1 && indices == in_order) return inputs[0];
  const int joined = AddValue(size, graph);
  nodes.push_back({named.name, inputs, {joined}, Gather{indices}});
  return joined;
}

}  // namespace

void FuseCells(Graph& graph) {
  const Matcher matcher(graph);
  std::map<int, Match> matches;  // By the node that each goes ahead of.
  std::set<int> replaced;
  for (const Node& node : graph.nodes) {
    const std::optional<Match> match = matcher.Find(node.outputs[0]);
    if (match &&
        matches.emplace(matcher.place(match->outputs.back()), *match).second) {
      replaced.insert(match->outputs.begin(), match->outputs.end());
    }
  }
  std::vector<Node> nodes;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    Node& node = graph.nodes[i];
    if (const auto found = matches.find(static_cast<int>(i));
        found != matches.end()) {
      const Match& match = found->second;
      const int x = Join(match, &Terms::x, node, graph, nodes);
      const int h = Join(match, &Terms::h, node, graph, nodes);
      nodes.push_back(
          {node.name, {x, h, match.state}, match.outputs, match.cell});
    }
    if (replaced.count(node.outputs[0]) != 0) {
      node.outputs[0] = AddValue(graph.value_sizes[node.outputs[0]], graph);
    }
    nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
}

}  // namespace sparse_matmul::internal::importer
