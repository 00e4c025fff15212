#include "tools/import/onnx/state_pairs.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <variant>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "platform/errors.h"
#include "platform/status_macros.h"

namespace sparse_matmul::internal::onnx_import {
namespace {

constexpr int kFar = 1 << 24;  // Further than any path.
constexpr int kNone = -1;

// For each value, the fewest operations between `source` and it. Moving data is
// free, and so is an LSTM's update of its cell, which tells that from `hidden`.
std::vector<int> DistancesFrom(const Graph& graph, int source) {
  std::vector<int> distances(graph.value_sizes.size(), kFar);
  distances[source] = 0;
  for (const Node& node : graph.nodes) {
    const int cost = std::holds_alternative<Gather>(node.operation) ? 0 : 1;
    int nearest = kFar;
    for (const int input : node.inputs) {
      nearest = std::min(nearest, distances[input] + cost);
    }
    for (const int output : node.outputs) {
      distances[output] = std::min(distances[output], nearest);
    }
    if (std::holds_alternative<LstmCell>(node.operation)) {
      int& cell = distances[node.outputs[1]];
      cell = std::min(cell, distances[node.inputs[2]]);
    }
  }
  return distances;
}

// How soon two values are used together.
int Meeting(const std::vector<int>& a, const std::vector<int>& b) {
  int soonest = kFar;
  for (size_t value = 0; value < a.size(); ++value) {
    soonest = std::min(soonest, a[value] + b[value]);
  }
  return soonest;
}

// Whether the names are like "h_in" and "next_h".
bool NamedAlike(const std::string& input, const std::string& output) {
  std::string stem = absl::AsciiStrToLower(input);
  for (const char* affix : {"in", "input", "past", "prev"}) {
    stem = std::string(
        absl::StripSuffix(absl::StripPrefix(stem, absl::StrCat(affix, "_")),
                          absl::StrCat("_", affix)));
  }
  const std::string name = absl::AsciiStrToLower(output);
  for (const char* affix : {"n", "new", "next", "out", "output", "present"}) {
    for (const char* gap : {"", "_"}) {
      if (name == absl::StrCat(affix, gap, stem) ||
          name == absl::StrCat(stem, gap, affix))
        return true;
    }
  }
  return false;
}

bool NamedLikeState(const std::string& name) {
  const std::string lower = absl::AsciiStrToLower(name);
  const auto words = {"cache", "hidden", "last", "mem",
                      "next",  "past",   "prev", "state"};
  return std::any_of(words.begin(), words.end(), [&](const char* word) {
    return absl::StrContains(lower, word);
  });
}

// Whether the graph has no activation or gate.
bool IsFilter(const Graph& graph) {
  return std::none_of(
      graph.nodes.begin(), graph.nodes.end(), [](const Node& node) {
        return std::holds_alternative<Unary>(node.operation) ||
               std::holds_alternative<GruCell>(node.operation) ||
               std::holds_alternative<LstmCell>(node.operation);
      });
}

// Pairs inputs and outputs that all hold as many values.
class Matcher {
 public:
  Matcher(const Graph& graph, std::vector<Candidate> inputs,
          std::vector<Candidate> outputs)
      : graph_(graph),
        inputs_(std::move(inputs)),
        outputs_(std::move(outputs)),
        partners_(inputs_.size(), kNone),
        settled_(inputs_.size()),
        named_(inputs_.size()) {
    for (size_t i = 0; i < inputs_.size() && !outputs_.empty(); ++i) {
      const std::vector<int> distances = FromInput(i);
      std::vector<int>& row = distances_.emplace_back();
      for (const Port& port : graph_.outputs)
        row.push_back(distances[port.value]);
    }
  }

  absl::Status AppendPairs(std::vector<StatePair>& pairs) {
    if (outputs_.empty()) return absl::OkStatus();
    MatchByFlow();
    if (AnyInput([&](size_t i) {
          return partners_[i] == kNone || IsCopy(i) || IsSeparate(i) ||
                 IsCoupled(i, 0);
        })) {
      MatchByName();
      MatchByFlow();
    }
    MatchTheRest();
    const bool reordered =
        AnyInput([&](size_t i) { return IsMispaired(i); }) && MatchInOrder();
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (partners_[i] == kNone || IsSeparate(i)) continue;
      const bool crossed = !named_[i] && IsCoupled(i, partners_[i]);
      // A cell keeps each state near itself, but a filter hands them on.
      if (crossed && IsFilter(graph_)) {
        return Invalid(
            "its states feed one another, and flow and order disagree on which "
            "output feeds ",
            Describe("input", graph_.inputs[inputs_[i].port].name),
            ". Say which with --state IN=OUT");
      }
      pairs.push_back(
          {inputs_[i].port, outputs_[partners_[i]].port,
           crossed || reordered || IsCopy(i) || !Reaches(i, partners_[i])});
    }
    return absl::OkStatus();
  }

 private:
  std::vector<int> FromInput(size_t i) const {
    return DistancesFrom(graph_, graph_.inputs[inputs_[i].port].value);
  }
  int OutputValue(int output) const {
    return graph_.outputs[outputs_[output].port].value;
  }
  bool IsPartner(int output) const {
    return std::count(partners_.begin(), partners_.end(), output) != 0;
  }

  int Distance(size_t i, int output) const {
    return output == kNone ? kFar : distances_[i][outputs_[output].port];
  }
  bool Reaches(size_t i, int output) const {
    return Distance(i, output) < kFar;
  }
  bool AnyInput(absl::FunctionRef<bool(size_t)> predicate) const {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (predicate(i)) return true;
    }
    return false;
  }

  // Whether the input is fed with itself, and so would stay zero.
  bool IsCopy(size_t i) const {
    return partners_[i] != kNone &&
           graph_.inputs[inputs_[i].port].value == OutputValue(partners_[i]);
  }

  bool ReachesOnlyPartner(size_t i) const {
    return Reaches(i, partners_[i]) &&
           std::count_if(distances_[i].begin(), distances_[i].end(),
                         [](int distance) { return distance < kFar; }) == 1;
  }

  // Whether the input is computed into its partner and no other output, as a
  // second channel is. As state, it could have no effect.
  bool IsSeparate(size_t i) const {
    return ReachesOnlyPartner(i) && Distance(i, partners_[i]) > 0;
  }

  // Whether it and an earlier input, whose partner is `first_output` or later,
  // each reach the other's partner.
  bool IsCoupled(size_t i, int first_output) const {
    return AnyInput([&](size_t j) {
      return j < i && partners_[j] >= first_output &&
             Reaches(i, partners_[j]) && Reaches(j, partners_[i]);
    });
  }

  // Whether the input is useless as it is paired, and looks like a stage of a
  // filter that has taken the output of the stage that it feeds.
  bool IsMispaired(size_t i) const {
    if (named_[i]) return false;
    if (!ReachesOnlyPartner(i)) return IsCopy(i);
    return AnyInput([&](size_t j) {
      return j != i && !named_[j] && partners_[j] != kNone &&
             (Reaches(j, partners_[i]) || !Reaches(j, partners_[j]));
    });
  }

  // Puts the partners that names did not give in order, unless that too leaves
  // an input useless.
  bool MatchInOrder() {
    const std::vector<int> before = partners_;
    std::set<int> outputs;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!named_[i] && partners_[i] != kNone) outputs.insert(partners_[i]);
    }
    auto next = outputs.begin();
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!named_[i] && partners_[i] != kNone) partners_[i] = *next++;
    }
    if (AnyInput([&](size_t i) {
          return !named_[i] && (IsCopy(i) || ReachesOnlyPartner(i));
        })) {
      partners_ = before;
    }
    return partners_ != before;
  }

  // Replaces all the pairs.
  void MatchByName() {
    partners_.assign(inputs_.size(), kNone);
    for (size_t i = 0; i < inputs_.size(); ++i) {
      for (int o = 0; o < static_cast<int>(outputs_.size()); ++o) {
        if (!settled_[i] &&
            NamedAlike(graph_.inputs[inputs_[i].port].name,
                       graph_.outputs[outputs_[o].port].name) &&
            !IsPartner(o)) {
          partners_[i] = o;
          settled_[i] = named_[i] = true;
        }
      }
    }
  }

  void MatchByFlow() {
    std::vector<std::tuple<int, bool, size_t, int>> paths;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      for (int o = 0; o < static_cast<int>(outputs_.size()); ++o) {
        paths.emplace_back(Distance(i, o),
                           inputs_[i].shape != outputs_[o].shape, i, o);
      }
    }
    std::sort(paths.begin(), paths.end());
    for (const auto& [distance, reshaped, input, output] : paths) {
      if (distance < kFar && partners_[input] == kNone && !IsPartner(output)) {
        partners_[input] = output;
      }
    }
  }

  // A state that only delays something by a step does not depend on its input,
  // which may have gone to the next layer's state above. But the two are used
  // together, so such an output takes its input back, and the other moves on.
  void MatchTheRest() {
    for (int first = 0; first < static_cast<int>(outputs_.size()); ++first) {
      int output = IsPartner(first) ? kNone : first;
      while (output != kNone && IsPartner(kNone)) {
        const std::vector<int> uses =
            DistancesFrom(graph_, OutputValue(output));
        std::tuple<int, bool, size_t> best = {kFar + 1, true, 0};
        for (size_t i = 0; i < inputs_.size(); ++i) {
          const std::vector<int> distances = FromInput(i);
          if (settled_[i] || distances[OutputValue(output)] < kFar) continue;
          best = std::min(best,
                          {Meeting(uses, distances), partners_[i] != kNone, i});
        }
        // Only a value that is used right beside it displaces a partner.
        size_t input = std::get<2>(best);
        if (std::get<0>(best) > kBeside) {
          input = std::find(partners_.begin(), partners_.end(), kNone) -
                  partners_.begin();
        }
        settled_[input] = true;
        std::swap(output, partners_[input]);
      }
    }
  }

  // Each of the two may pass through a product on its way to their sum.
  static constexpr int kBeside = 6;

  const Graph& graph_;
  std::vector<Candidate> inputs_;
  std::vector<Candidate> outputs_;
  std::vector<int> partners_;  // The output of each input.
  std::vector<bool> settled_;  // Its partner cannot be displaced.
  std::vector<bool> named_;    // Its partner was found by name.
  // From each input to each of the graph's outputs.
  std::vector<std::vector<int>> distances_;
};

Shape Squeezed(Shape shape) {
  shape.erase(std::remove(shape.begin(), shape.end(), 1), shape.end());
  return shape;
}

void Remove(const std::set<size_t>& places, std::vector<Port>& ports) {
  for (auto place = places.rbegin(); place != places.rend(); ++place) {
    ports.erase(ports.begin() + static_cast<std::ptrdiff_t>(*place));
  }
}

// Leaves out the candidates at the ports that are `data`.
absl::StatusOr<std::vector<StatePair>> MatchByShape(
    const Graph& graph, const std::vector<Candidate>& inputs,
    const std::vector<Candidate>& outputs, const std::vector<StatePair>& data) {
  const auto is_data = [&](size_t StatePair::*side, const Candidate& x) {
    return std::any_of(data.begin(), data.end(), [&](const StatePair& pair) {
      return pair.*side == x.port;
    });
  };
  std::map<Shape, std::pair<std::vector<Candidate>, std::vector<Candidate>>>
      by_shape;
  for (const Candidate& input : inputs) {
    if (is_data(&StatePair::input, input)) continue;
    by_shape[Squeezed(input.shape)].first.push_back(input);
  }
  for (const Candidate& output : outputs) {
    if (is_data(&StatePair::output, output)) continue;
    by_shape[Squeezed(output.shape)].second.push_back(output);
  }
  std::vector<StatePair> pairs;
  for (const auto& [shape, both] : by_shape) {
    SM_RETURN_IF_ERROR(
        Matcher(graph, both.first, both.second).AppendPairs(pairs));
  }
  return pairs;
}

// The first input and output of each part of the graph that `pairs` would cut
// off from all data, such as a second channel with states of its own.
std::vector<StatePair> OtherChannels(const Graph& graph,
                                     const std::vector<StatePair>& pairs) {
  std::vector<int> parents(graph.value_sizes.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto part = [&](int value) {
    while (parents[value] != value)
      value = parents[value] = parents[parents[value]];
    return value;
  };
  const auto join = [&](int a, int b) { parents[part(a)] = part(b); };
  for (const Node& node : graph.nodes) {
    for (const int value : node.inputs) join(value, node.outputs[0]);
    for (const int value : node.outputs) join(value, node.outputs[0]);
  }
  for (const State& state : graph.states) join(state.previous, state.next);
  for (const StatePair& pair : pairs) {
    join(graph.inputs[pair.input].value, graph.outputs[pair.output].value);
  }
  struct Ports {
    std::vector<size_t> inputs;
    std::vector<size_t> outputs;
    size_t pairs = 0;
  };
  std::map<int, Ports> parts;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    parts[part(graph.inputs[i].value)].inputs.push_back(i);
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    parts[part(graph.outputs[i].value)].outputs.push_back(i);
  }
  for (const StatePair& pair : pairs)
    ++parts[part(graph.inputs[pair.input].value)].pairs;
  std::vector<StatePair> channels;
  for (const auto& [root, ports] : parts) {
    if (ports.pairs > 1 && ports.inputs.size() == ports.pairs &&
        ports.outputs.size() == ports.pairs) {
      channels.push_back({ports.inputs[0], ports.outputs[0]});
    }
  }
  return channels;
}

// An input that reaches another state sooner than its partner may be a side
// input, and the partner a second result. Flow cannot tell that from a model
// that is fed its own result, so it takes names to call them data.
std::vector<StatePair> WithoutSideInputs(const Graph& graph,
                                         const std::vector<StatePair>& pairs) {
  const auto named = [&](const StatePair& pair) {
    return NamedAlike(graph.inputs[pair.input].name,
                      graph.outputs[pair.output].name);
  };
  // An LSTM's cell does not count: its own hidden state reaches it first.
  std::vector<StatePair> others;
  for (const StatePair& pair : pairs) {
    const std::vector<int> distances =
        DistancesFrom(graph, graph.inputs[pair.input].value);
    if (distances[graph.outputs[pair.output].value] > 0) others.push_back(pair);
  }
  std::vector<StatePair> kept;
  for (StatePair pair : pairs) {
    const Port& input = graph.inputs[pair.input];
    const Port& output = graph.outputs[pair.output];
    const std::vector<int> distances = DistancesFrom(graph, input.value);
    bool is_data = false;
    for (const StatePair& other : others) {
      if (distances[output.value] < kFar &&
          distances[graph.outputs[other.output].value] <
              distances[output.value]) {
        pair.guessed = true;
        is_data = is_data || named(other);
      }
    }
    pair.guessed = pair.guessed && !named(pair);
    if (!is_data || named(pair) || NamedLikeState(input.name) ||
        NamedLikeState(output.name)) {
      kept.push_back(pair);
    }
  }
  return kept;
}

}  // namespace

absl::StatusOr<std::vector<StatePair>> FindStatePairs(
    const Graph& graph, const std::vector<Candidate>& inputs,
    const std::vector<Candidate>& outputs) {
  SM_ASSIGN_OR_RETURN(auto pairs, MatchByShape(graph, inputs, outputs, {}));
  if (const auto data = OtherChannels(graph, pairs); !data.empty()) {
    SM_ASSIGN_OR_RETURN(pairs, MatchByShape(graph, inputs, outputs, data));
  }
  return WithoutSideInputs(graph, pairs);
}

void MakeStates(const std::vector<StatePair>& pairs, Graph& graph) {
  std::vector<State> states;
  std::set<size_t> inputs;
  std::set<size_t> outputs;
  for (const StatePair& pair : pairs) {
    const Port& input = graph.inputs[pair.input];
    states.push_back({input.name, input.value, graph.outputs[pair.output].value,
                      std::vector<float>(graph.value_sizes[input.value])});
    inputs.insert(pair.input);
    outputs.insert(pair.output);
  }
  graph.states.insert(graph.states.begin(), states.begin(), states.end());
  Remove(inputs, graph.inputs);
  Remove(outputs, graph.outputs);
}

}  // namespace sparse_matmul::internal::onnx_import
