#include "tools/import/onnx/state_pairs.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>
#include <variant>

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

// Pairs inputs and outputs that all hold as many values.
class Matcher {
 public:
  Matcher(const Graph& graph, std::vector<Candidate> inputs,
          std::vector<Candidate> outputs)
      : graph_(graph),
        inputs_(std::move(inputs)),
        outputs_(std::move(outputs)),
        partners_(inputs_.size(), kNone) {}

  void AppendPairs(std::vector<StatePair>& pairs) {
    if (outputs_.empty()) return;
    MatchByFlow();
    MatchTheRest();
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (partners_[i] == kNone) continue;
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
    std::vector<bool> settled(inputs_.size());
    for (int first = 0; first < static_cast<int>(outputs_.size()); ++first) {
      int output = IsPartner(first) ? kNone : first;
      while (output != kNone && IsPartner(kNone)) {
        const std::vector<int> uses =
            DistancesFrom(graph_, OutputValue(output));
        std::tuple<int, bool, size_t> best = {kFar + 1, true, 0};
        for (size_t i = 0; i < inputs_.size(); ++i) {
          const std::vector<int> distances = FromInput(i);
          if (settled[i] || distances[OutputValue(output)] < kFar) continue;
          best = std::min(best,
                          {Meeting(uses, distances), partners_[i] != kNone, i});
        }
        // Only a value that is used right beside it displaces a partner.
        size_t input = std::get<2>(best);
        if (std::get<0>(best) > kBeside) {
          input = std::find(partners_.begin(), partners_.end(), kNone) -
                  partners_.begin();
        }
        settled[input] = true;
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
