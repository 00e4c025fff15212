#include "tools/import/onnx/state_pairs.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <variant>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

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
  stem = std::string(absl::StripSuffix(
      absl::StripPrefix(absl::StripPrefix(stem, "in_"), "prev_"), "_in"));
  const std::string name = absl::AsciiStrToLower(output);
  for (const char* affix : {"n", "new", "next", "out"}) {
    for (const char* gap : {"", "_"}) {
      if (name == absl::StrCat(affix, gap, stem) ||
          name == absl::StrCat(stem, gap, affix))
        return true;
    }
  }
  return false;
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
        settled_(inputs_.size()) {}

  void AppendPairs(std::vector<StatePair>& pairs) {
    if (outputs_.empty()) return;
    MatchByFlow();
    // Flow says little if it leaves an input over, or feeds one with itself.
    bool doubtful = false;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      doubtful = doubtful || partners_[i] == kNone || IsCopy(i, partners_[i]);
    }
    if (doubtful) {
      MatchByName();
      MatchByFlow();
    }
    MatchTheRest();
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (partners_[i] == kNone || IsSeparate(i)) continue;
      pairs.push_back({inputs_[i].port, outputs_[partners_[i]].port});
    }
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

  bool IsCopy(size_t i, int output) const {
    return graph_.inputs[inputs_[i].port].value == OutputValue(output);
  }

  // Whether the input is computed into its partner and no other output, as a
  // second channel is. As state, it could have no effect.
  bool IsSeparate(size_t i) const {
    const std::vector<int> distances = FromInput(i);
    const auto reached = std::count_if(
        graph_.outputs.begin(), graph_.outputs.end(),
        [&](const Port& port) { return distances[port.value] < kFar; });
    const int distance = distances[OutputValue(partners_[i])];
    return reached == 1 && distance > 0 && distance < kFar;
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
          settled_[i] = true;
        }
      }
    }
  }

  void MatchByFlow() {
    std::vector<std::tuple<int, bool, size_t, int>> paths;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const std::vector<int> distances = FromInput(i);
      for (int o = 0; o < static_cast<int>(outputs_.size()); ++o) {
        paths.emplace_back(distances[OutputValue(o)],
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

}  // namespace

std::vector<StatePair> FindStatePairs(const Graph& graph,
                                      const std::vector<Candidate>& inputs,
                                      const std::vector<Candidate>& outputs) {
  std::map<Shape, std::pair<std::vector<Candidate>, std::vector<Candidate>>>
      by_shape;
  for (const Candidate& input : inputs) {
    by_shape[Squeezed(input.shape)].first.push_back(input);
  }
  for (const Candidate& output : outputs) {
    by_shape[Squeezed(output.shape)].second.push_back(output);
  }
  std::vector<StatePair> pairs;
  for (const auto& [shape, both] : by_shape) {
    Matcher(graph, both.first, both.second).AppendPairs(pairs);
  }
  return pairs;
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
